#pragma once

#include <functional>

#include "framework/comm/comm.hpp"
#include "framework/device/staging.hpp"
#include "solvers/matrix/view.hpp"

namespace ladle::solvers {

// Moves matrices between this rank's device and its host, or other ranks' devices.
// Its calls block, and ask what Staging's do.
template <Scalar T>
class MatrixTransfer {
 public:
  // Gets one dense tile and its place in the matrix, on many threads at once.
  using Visit = std::function<void(const Box& box, HostMatrix<T> tile)>;

  // What other ranks send or get passes through `messages`, a piece at a time.
  MatrixTransfer(Staging& staging, Comm& comm, HostBytes messages)
      : staging_(staging), comm_(comm), messages_(messages.as<T>()) {}

  Comm& comm() const { return comm_; }
  Staging& staging() const { return staging_; }

  // Tiles are as long as they can be in the `cheap` order.
  void upload(Matrix<T> to, Layout cheap, const Visit& fill) const;
  void download(Matrix<T> from, const Visit& drain) const;

  // Does not wait for the last copies, so they can overlap the next upload's first fills.
  // Uploads arrive in order: the event stands for the earlier ones too.
  [[nodiscard]] Event start_upload(Matrix<T> to, Layout cheap, const Visit& fill) const;

  void upload(Matrix<T> to, HostMatrix<T> from) const;
  void download(HostMatrix<T> to, Matrix<T> from) const;

  // Whether an upload of this many elements is sure to be one tile.
  bool fits_one_tile(Index elements) const { return elements <= tile_elements(elements); }

  // Collective.
  void broadcast(Matrix<T> matrix, int root) const;
  void send(Matrix<T> matrix, int from, int to) const;
  void sum_over_ranks(Matrix<T> matrix) const;

 private:
  Index tile_elements(Index total) const {
    return staging_.piece_bytes(total * size_of<T>) / size_of<T>;
  }
  void through_host(Matrix<T> matrix, bool sending, bool receiving,
                    const std::function<void(HostBytes)>& post) const;

  Staging& staging_;
  Comm& comm_;
  HostSpan<T> messages_;
};

}  // namespace ladle::solvers
