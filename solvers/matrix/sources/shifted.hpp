#pragma once

#include <atomic>
#include <vector>

#include "solvers/matrix/rounding.hpp"
#include "solvers/matrix/sources/adaptors.hpp"

namespace ladle::solvers {

// The entries of a diagonal matrix: a number, or that number times those of a vector.
struct Diagonal {
  std::complex<double> number;
  ArrayPtr each = nullptr;
  bool conjugated = false;

  bool is_zero() const { return number == 0.0; }

  // Calls visit(part, values) for parts of the range. Fails on a value that is not finite.
  using Visit = std::function<void(Range, HostSpan<const std::complex<double>>)>;
  void for_each_part(Range range, ReadContext& reading, const Visit& visit) const;
};

// Adds the part of the diagonal matrix that lies in `box` to a tile of that box.
template <Scalar T>
void add_diagonal(const Diagonal& diagonal, const Box& box, HostMatrix<T> tile,
                  ReadContext& reading);
template <Scalar T>
void add_diagonal(const Diagonal& diagonal, const Box& box, Matrix<T> tile, ReadContext& reading,
                  const TileKernels<T>& kernels, Stream& stream);

// A + a diagonal. Each of its entries that is read adds 1 to `lost`, if there is one, where the
// shift is rounded away, and else -1.
template <Scalar T>
SourcePtr<T> with_shift(SourcePtr<T> a, const Diagonal& shift, ReadContext& reading,
                        std::atomic<Index>* lost = nullptr);

}  // namespace ladle::solvers
