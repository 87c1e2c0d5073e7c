#pragma once

#include <cusolverDn.h>

#include "framework/core/job_log.hpp"
#include "solvers/factor/method.hpp"
#include "solvers/kernels/cuda/libraries.hpp"
#include "solvers/kernels/kernels.hpp"

namespace ladle::solvers {

using cuda::native;

// cuSOLVER's factorization of a matrix, and its solve.
template <Scalar T>
class Peer {
 public:
  Peer(Device& device, Stream& stream, Method method, Matrix<T> a)
      : stream_(stream),
        method_(method),
        a_(a),
        n_(checked_int(a.rows())),
        lda_(checked_int(a.stride())),
        extras_(device.allocate(n_ * size_of<std::complex<double>>)),
        info_(device.allocate(size_of<int>)) {
    check(cusolverDnCreate(&handle_));
    owner_.reset(handle_, cusolverDnDestroy);
    check(cusolverDnSetStream(handle_, native(stream)));
    std::size_t on_device = 0;
    std::size_t on_host = 0;
    if (method == Method::lu) {
      check(cusolverDnXgetrf_bufferSize(handle_, nullptr, n_, n_, type, a.data(), lda_, type,
                                        &on_device, &on_host));
    } else if (method == Method::cholesky) {
      check(cusolverDnXpotrf_bufferSize(handle_, nullptr, lower, n_, type, a.data(), lda_, type,
                                        &on_device, &on_host));
    } else {
      check(cusolverDnXgeqrf_bufferSize(handle_, nullptr, n_, n_, type, a.data(), lda_, type, tau(),
                                        type, &on_device, &on_host));
    }
    work_ = device.allocate(std::max(static_cast<Bytes>(on_device), 256 * MiB));
    host_work_.resize(on_host);
  }

  double factor() {
    const double start = now();
    const DeviceBytes work = work_.span;
    if (method_ == Method::lu) {
      check(cusolverDnXgetrf(handle_, nullptr, n_, n_, type, a_.data(), lda_, pivots(), type,
                             work.data(), work.size(), host_work_.data(), host_work_.size(),
                             info()));
    } else if (method_ == Method::cholesky) {
      check(cusolverDnXpotrf(handle_, nullptr, lower, n_, type, a_.data(), lda_, type, work.data(),
                             work.size(), host_work_.data(), host_work_.size(), info()));
    } else {
      check(cusolverDnXgeqrf(handle_, nullptr, n_, n_, type, a_.data(), lda_, type, tau(), type,
                             work.data(), work.size(), host_work_.data(), host_work_.size(),
                             info()));
    }
    stream_.synchronize();
    return now() - start;
  }

  void solve(Matrix<T> x, Kernels<T>& kernels) {
    if (method_ == Method::lu) {
      check(cusolverDnXgetrs(handle_, nullptr, CUBLAS_OP_N, n_, 1, type, a_.data(), lda_, pivots(),
                             type, x.data(), n_, info()));
    } else if (method_ == Method::cholesky) {
      check(cusolverDnXpotrs(handle_, nullptr, lower, n_, 1, type, a_.data(), lda_, type, x.data(),
                             n_, info()));
    } else {
      for (int first = 0; first < n_; first += reflector_batch) reflect(first, x);
      kernels.solve(Side::left, Part::upper, Op::plain, a_, x, stream_);
    }
    stream_.synchronize();
  }

  // gesv, with factors in `lowest` precision and refinement. Returns the seconds that it took,
  // which are infinite if it refuses the size or does not converge.
  double solve_mixed(Device& device, cusolverPrecType_t lowest, Matrix<T> b, Matrix<T> x) {
    // Its interface is 32-bit, and at n = 65536 it faults and takes the context with it.
    if (Index{n_} * lda_ > std::numeric_limits<int>::max()) return HUGE_VAL;
    cusolverDnIRSParams_t settings = nullptr;
    cusolverDnIRSInfos_t infos = nullptr;
    check(cusolverDnIRSParamsCreate(&settings));
    const std::shared_ptr<void> own_settings(settings, cusolverDnIRSParamsDestroy);
    check(cusolverDnIRSInfosCreate(&infos));
    const std::shared_ptr<void> own_infos(infos, cusolverDnIRSInfosDestroy);
    check(cusolverDnIRSParamsSetSolverPrecisions(settings, CUSOLVER_R_64F, lowest));
    check(cusolverDnIRSParamsSetRefinementSolver(settings, CUSOLVER_IRS_REFINE_GMRES));
    check(cusolverDnIRSParamsSetMaxIters(settings, 200));
    check(cusolverDnIRSParamsDisableFallback(settings));
    std::size_t bytes = 0;
    if (cusolverDnIRSXgesv_bufferSize(handle_, settings, n_, 1, &bytes) !=
            CUSOLVER_STATUS_SUCCESS ||
        bytes > static_cast<std::size_t>(device.free_memory())) {
      return HUGE_VAL;
    }
    const Block<Space::device> work = device.allocate(static_cast<Bytes>(bytes));
    const double start = now();
    int steps = 0;
    const cusolverStatus_t status =
        cusolverDnIRSXgesv(handle_, settings, infos, n_, 1, a_.data(), lda_, b.data(), n_, x.data(),
                           n_, work.span.data(), bytes, &steps, info());
    stream_.synchronize();
    const double seconds = now() - start;
    fmt::print(stderr, "cuSOLVER's mixed solver, n = {}: status {}, {} steps, {:.3f} s\n", n_,
               static_cast<int>(status), steps, seconds);
    return status == CUSOLVER_STATUS_SUCCESS && steps >= 0 ? seconds : HUGE_VAL;
  }

 private:
  static constexpr cudaDataType type =
      routine_for<T>(CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F);
  static constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;

  static constexpr int reflector_batch = 256;  // the workspace grows with it

  void reflect(int first, Matrix<T> x) {
    constexpr auto size_of_work =
        routine_for<T>(cusolverDnSormqr_bufferSize, cusolverDnDormqr_bufferSize,
                       cusolverDnCunmqr_bufferSize, cusolverDnZunmqr_bufferSize);
    constexpr auto multiply =
        routine_for<T>(cusolverDnSormqr, cusolverDnDormqr, cusolverDnCunmqr, cusolverDnZunmqr);
    const auto call = [&](auto routine, auto... last) {
      check(routine(handle_, CUBLAS_SIDE_LEFT, is_complex<T> ? CUBLAS_OP_C : CUBLAS_OP_T,
                    n_ - first, 1, std::min(reflector_batch, n_ - first),
                    native(a_.below(first).right_of(first).data()), lda_, native(tau() + first),
                    native(x.below(first).data()), n_, last...));
    };
    int needed = 0;
    call(size_of_work, &needed);
    call(multiply, native(work_.span.as<T>().first(needed).data()), needed, info());
  }

  static void check(cusolverStatus_t status) {
    if (status != CUSOLVER_STATUS_SUCCESS)
      fail("cuSOLVER says status {}.", static_cast<int>(status));
  }
  Index* pivots() const { return extras_.span.as<Index>().data(); }
  T* tau() const { return extras_.span.as<T>().data(); }
  int* info() const { return info_.span.as<int>().data(); }

  Stream& stream_;
  cusolverDnHandle_t handle_ = nullptr;
  std::shared_ptr<void> owner_;
  Method method_;
  Matrix<T> a_;
  int n_;
  int lda_;
  Block<Space::device> extras_;
  Block<Space::device> info_;
  Block<Space::device> work_;
  std::vector<char> host_work_;
};

}  // namespace ladle::solvers
