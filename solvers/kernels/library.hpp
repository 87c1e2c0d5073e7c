#pragma once

#include <memory>

#include "framework/device/device.hpp"
#include "framework/memory/arena.hpp"
#include "solvers/matrix/view.hpp"

// The back end's own factorizations of a whole matrix: cuSOLVER's on a GPU, LAPACK's on the CPU.
namespace ladle::solvers {

constexpr const char* library_name(Backend backend) {
  return backend == Backend::cuda ? "cuSOLVER" : "LAPACK";
}

enum class Routine { getrf, potrf, geqrf, gesvd };

constexpr const char* name_of(Routine routine) {
  constexpr const char* names[] = {"getrf", "potrf", "geqrf", "gesvd"};
  return names[static_cast<int>(routine)];
}

// A call, as far as its workspace depends on it.
struct LibraryCall {
  Routine routine;
  ScalarType type;
  Index rows = 0;
  Index columns = 0;
  Index stride = 0;
};

struct LibraryMemory {
  LibraryMemory(Workspace& memory, Index columns, const Footprint& workspace)
      : scalars(memory.device.take(columns * size_of<std::complex<double>>)),
        info(memory.device.take<int>(1)),
        work(memory.device.take(workspace.device)),
        host_work(memory.host.take(workspace.host)) {}

  DeviceBytes scalars;  // ipiv, tau or singular values
  DeviceSpan<int> info;
  DeviceBytes work;
  HostBytes host_work;
};

// Every call queues its work and returns. They share one memory, so all must go to one stream.
template <Scalar T>
class Library {
 public:
  virtual ~Library() = default;

  // As Kernels::factor_lu and Kernels::factor_cholesky, for a matrix of any size.
  virtual void getrf(Matrix<T> a, Matrix<T> pivots, Stream& stream) = 0;
  virtual void potrf(Matrix<T> a, Stream& stream) = 0;

  // It keeps tau. The next two then give one panel the form that Kernels::factor_qr does.
  // S cannot hold the identity, which has tau = 0, so they reflect that one row instead.
  virtual void geqrf(Matrix<T> a, Stream& stream) = 0;
  // Moves the diagonal block of R, on the `columns` of `a`, to `r`, and leaves V's ones and zeros.
  virtual void unpack_triangle(Matrix<T> a, Range columns, Matrix<T> r, Stream& stream) = 0;
  // Fills the lower triangle of `s`, from tau and V^H V.
  virtual void unpack_coupling(Matrix<T> gram, Range columns, Matrix<T> s, Stream& stream) = 0;

  // A = U diag(s) V^H, for a square A, which becomes U. Returns s, which falls.
  virtual DeviceSpan<Real<T>> gesvd(Matrix<T> a, Matrix<T> v_adjoint, Stream& stream) = 0;
};

Footprint query_lapack(const LibraryCall& call);
Footprint query_cusolver(Device& device, const LibraryCall& call);

template <Scalar T>
std::unique_ptr<Library<T>> make_lapack(const LibraryMemory& memory);
template <Scalar T>
std::unique_ptr<Library<T>> make_cusolver(Device& device, const LibraryMemory& memory);

// The library's own answer. On a GPU, the first query loads it.
inline Footprint query_workspace(Device& device, const LibraryCall& call) {
  return device.backend() == Backend::cpu ? query_lapack(call) : query_cusolver(device, call);
}

template <Scalar T>
std::unique_ptr<Library<T>> make_library(Device& device, const LibraryMemory& memory) {
  return device.backend() == Backend::cpu ? make_lapack<T>(memory)
                                          : make_cusolver<T>(device, memory);
}

}  // namespace ladle::solvers
