#pragma once

#include "solvers/solve/input_matrix.hpp"

namespace ladle::solvers {

// Feeds a double M to a sweep in single precision. Each panel comes to the device in double, to
// its place in the kept copy or else to a buffer, and is measured and rounded there.
template <Scalar T>
class NarrowedInput final : public PanelSource<Single<T>> {
 public:
  // Make it after the matrix's start_norms(). `buffers` are those of the matrix's PanelStore, which
  // must be idle meanwhile: only the thread that sends messages may ask it for one.
  NarrowedInput(InputMatrix<T>& matrix, Kernels<T>& kernels, DeviceBytes buffers)
      : matrix_(matrix), kernels_(kernels), buffers_(buffers) {
    stream_.wait(panels_.trailing().stream->record());
  }

  Event read(const Panel<Single<T>>& to) override {
    const Index number = to.columns.begin / panels_.layout().width();
    if (matrix_.has_room_for(number)) return pass_through(matrix_.kept(number), number, to);
    const Index buffer = turns_++ % std::ssize(released_);
    released_[buffer].synchronize();
    const DeviceBytes memory =
        buffers_.subspan(even_share(buffers_.size(), std::ssize(released_), buffer));
    released_[buffer] =
        pass_through(panels_.panel_in(panels_.stored_in(memory, number), number), number, to);
    return released_[buffer];
  }

  void arrived(Index /*number*/, const Panel<Single<T>>& /*panel*/, Stream& /*stream*/) override {}

 private:
  Event pass_through(const Panel<T>& wide, Index number, const Panel<Single<T>>& to) {
    stream_.wait(matrix_.read(wide));
    matrix_.arrived(number, wide, stream_);
    kernels_.narrow(to.body, wide.body, stream_);
    return stream_.record();
  }

  InputMatrix<T>& matrix_;
  Kernels<T>& kernels_;
  PanelStore<T>& panels_ = matrix_.panels();
  Stream& stream_ = *panels_.lookahead().stream;  // whose priority gets past the updates
  DeviceBytes buffers_;
  std::vector<Event> released_ = std::vector<Event>(panels_.layout().buffers);
  Index turns_ = 0;
};

}  // namespace ladle::solvers
