#pragma once

#include "solvers/multiply/plan.hpp"

namespace ladle::solvers::multiply {

// A block of C on the device, as Plan describes it.
template <Scalar T>
struct ProductBlock {
  ProductBlock(const Box& its_place, const BlockMemory& memory, Index its_depth)
      : place(its_place),
        with_probes(memory.values.as<T>(), place.columns.size() + probes, place.rows.size(),
                    Plan::stride(place.columns.size() + probes)),
        norms(memory.norms),
        depth(its_depth) {}

  Matrix<T> values() const { return with_probes.top(place.columns.size()); }
  Matrix<T> probe_rows() const { return with_probes.below(place.columns.size()); }

  // Of `norms`, or of a copy.
  template <Space S>
  MatrixView<double, S> of_a(Span<double, S> tables) const {
    return {tables, place.rows.size(), fused_norm + 1};
  }
  template <Space S>
  MatrixView<double, S> of_b(Span<double, S> tables) const {
    return {tables.from(place.rows.size() * (fused_norm + 1)), depth, statistics};
  }

  Box place;
  Matrix<T> with_probes;
  DeviceSpan<double> norms;
  Index depth;  // of a step
};

// A probe's entries have random signs, and magnitudes from half of this up to it. Their
// combinations of a block's rows then cannot overflow.
inline double probe_size(const Plan& plan) { return 1 / static_cast<double>(plan.columns); }

// Checks finished blocks and writes them, one at a time.
template <Scalar T>
class BlockWriter {
 public:
  // The sources are A^T and B^T.
  BlockWriter(const Product& product, const Plan& plan, const Memory& memory, SourcePtr<T> a,
              SourcePtr<T> b, JobContext& job);

  // Its probe rows hold what the combinations miss by.
  void write(const ProductBlock<T>& block) const;

 private:
  void check(const ProductBlock<T>& block, double norm_of_b, const Box& part,
             HostMatrix<T> misses) const;
  [[noreturn]] void fail_within(const Operand& operand, const MatrixSource<T>& source,
                                const Box& box) const;
  void store(const Box& place, HostMatrix<T> tile) const;
  bool store_on_device(const Box& place, Matrix<T> values) const;

  const Product& product_;
  const Plan& plan_;
  const Memory& memory_;
  SourcePtr<T> a_;
  SourcePtr<T> b_;
  JobLog& log_;
  const TileKernels<T>& kernels_;
  Region c_;
  std::unique_ptr<Stream> stream_;
};

}  // namespace ladle::solvers::multiply
