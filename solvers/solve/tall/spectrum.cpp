#include "solvers/solve/tall/spectrum.hpp"

namespace ladle::solvers {

template <Scalar T>
Spectrum<T>::Spectrum(const RowPasses<T>& rows, JobContext& job)
    : rows_(rows), job_(job), values_(memory_.values.as<Real<T>>().first(tsqr_.r().rows())) {}

template <Scalar T>
void Spectrum<T>::decompose(Index nrhs) {
  const auto phase = job_.log.phase("svd");
  const MatrixTransfer<T>& transfer = rows_.transfer();
  Stream& stream = tsqr_.stream();
  if (job_.comm.is_root()) {
    const Matrix<T> v_adjoint = tsqr_.chunk(size(), 0);
    if (memory_.library) {
      const auto library = make_library<T>(job_.device, *memory_.library);
      const DeviceSpan<Real<T>> values = library->gesvd(tsqr_.r(), v_adjoint, stream);
      stream.synchronize();
      transfer.staging().download(values_.bytes(), values.bytes());
    } else {
      decompose_on_host(v_adjoint);
    }
    const Matrix<T> rotated = rows_.on_device(0, nrhs);
    rows_.kernels().multiply(1, Op::adjoint, tsqr_.r(), Op::plain, tsqr_.c(nrhs), 0, rotated,
                             stream);
    copy(tsqr_.c(nrhs), rotated, stream);
    copy(tsqr_.r(), v_adjoint, stream);
    stream.synchronize();
  }
  job_.comm.broadcast(values_.bytes(), 0);
  transfer.broadcast(tsqr_.r(), 0);
  transfer.broadcast(tsqr_.c(nrhs), 0);
}

template <Scalar T>
void Spectrum<T>::decompose_on_host(Matrix<T> v_adjoint) {
  const MatrixTransfer<T>& transfer = rows_.transfer();
  const HostMatrix<T> both(memory_.vectors.as<T>(), size(), 2 * size());
  transfer.download(both.left(size()), tsqr_.r());
  host_svd(both.left(size()), values_.bytes(), both.right_of(size()), memory_.work,
           job_.threads.size());
  transfer.upload(tsqr_.r(), both.left(size()));
  transfer.upload(v_adjoint, both.right_of(size()));
}

template <Scalar T>
void Spectrum<T>::rotate(Op op, HostMatrix<T> v) const {
  rows_.through_device(v, [&](Matrix<T> y) { rotate(op, y); });
}

template <Scalar T>
void Spectrum<T>::rotate(Op op, Matrix<T> v) const {
  const Matrix<T> product = rows_.on_device(1, v.columns());
  rows_.kernels().multiply(1, opposite(op), tsqr_.r(), Op::plain, v, 0, product, tsqr_.stream());
  copy(v, product, tsqr_.stream());
  tsqr_.stream().synchronize();
}

#define LADLE_INSTANTIATE(T) template class Spectrum<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
