#include <cusolverDn.h>

#include "solvers/kernels/cuda/launches.hpp"
#include "solvers/kernels/cuda/libraries.hpp"
#include "solvers/kernels/library.hpp"

namespace ladle::solvers {
namespace {

constexpr cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;

void check(cusolverStatus_t status, const char* doing) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  const std::string what = fmt::format("the GPU failed while {}: cuSOLVER gives status {}.", doing,
                                       static_cast<int>(status));
  if (status == CUSOLVER_STATUS_ALLOC_FAILED) {
    throw Error(Error::Kind::out_of_memory, what + " Lower --device-memory.");
  }
  fail("{} Check it with nvidia-smi, or give the job `strategy: in core`.", what);
}

SharedLibrary load_cusolver() {
  return {
      fmt::format("libcusolver.so.{}", CUSOLVER_VER_MAJOR),
      fmt::format("Load the module of CUDA {}, add its lib64 folder to LD_LIBRARY_PATH, or give "
                  "the job `strategy: in core`.",
                  CUDART_VERSION / 1000)};
}

// The functions of cuSOLVER that Ladle calls. They take 64-bit sizes.
struct Api {
  static const Api& loaded() {
    static const Api api{load_cusolver()};
    return api;
  }

  SharedLibrary library;
  LADLE_IMPORT(library, cusolverDnCreate);
  LADLE_IMPORT(library, cusolverDnDestroy);
  LADLE_IMPORT(library, cusolverDnSetStream);
  LADLE_IMPORT(library, cusolverDnXgetrf_bufferSize);
  LADLE_IMPORT(library, cusolverDnXpotrf_bufferSize);
  LADLE_IMPORT(library, cusolverDnXgeqrf_bufferSize);
  LADLE_IMPORT(library, cusolverDnXgesvd_bufferSize);
  LADLE_IMPORT(library, cusolverDnXgetrf);
  LADLE_IMPORT(library, cusolverDnXpotrf);
  LADLE_IMPORT(library, cusolverDnXgeqrf);
  LADLE_IMPORT(library, cusolverDnXgesvd);
};

struct Handle {
  Handle() { check(api.cusolverDnCreate(&handle), "starting its libraries"); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { api.cusolverDnDestroy(handle); }

  const Api& api = Api::loaded();
  cusolverDnHandle_t handle = nullptr;
};

template <Scalar T>
constexpr cudaDataType data_type = routine_for<T>(CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F);

// cuSOLVER wants U apart from A, so it gets the start of the workspace.
Bytes room_for_u(Index n, Bytes scalar) { return round_up(n * n * scalar, arena_alignment); }

template <Scalar T>
class Cusolver final : public Library<T> {
 public:
  Cusolver(Device& device, const LibraryMemory& memory)
      : handle_(device.attachment<Handle>().handle), memory_(memory) {}

  // The handle outlives the job's streams.
  ~Cusolver() override { api_.cusolverDnSetStream(handle_, nullptr); }

  void getrf(Matrix<T> a, Matrix<T> pivots, Stream& stream) override {
    const DeviceSpan<Index> partners = memory_.scalars.as<Index>();
    call(api_.cusolverDnXgetrf, stream, a.rows(), a.columns(), type, a.data(), a.stride(),
         partners.data());
    EntryKernels<T>::set_distances(pivots, partners, stream);
  }

  void potrf(Matrix<T> a, Stream& stream) override {
    call(api_.cusolverDnXpotrf, stream, lower, a.rows(), type, a.data(), a.stride());
    EntryKernels<T>::mark_breakdown(a.diagonal(), memory_.info, stream);
  }

  void geqrf(Matrix<T> a, Stream& stream) override {
    call(api_.cusolverDnXgeqrf, stream, a.rows(), a.columns(), type, a.data(), a.stride(), type,
         memory_.scalars.data());
  }

  void unpack_triangle(Matrix<T> a, Range columns, Matrix<T> r, Stream& stream) override {
    EntryKernels<T>::unpack_triangle(a.rows(columns).right_of(columns.begin), tau_of(columns), r,
                                     stream);
  }

  void unpack_coupling(Matrix<T> gram, Range columns, Matrix<T> s, Stream& stream) override {
    EntryKernels<T>::unpack_coupling(gram, tau_of(columns), s, stream);
  }

  DeviceSpan<Real<T>> gesvd(Matrix<T> a, Matrix<T> v_adjoint, Stream& stream) override {
    const Index n = a.columns();
    const DeviceSpan<Real<T>> values = memory_.scalars.as<Real<T>>().first(n);
    const Bytes room = room_for_u(n, size_of<T>);
    const Matrix<T> u(memory_.work.first(room).as<T>(), n, n);
    call_in(memory_.work.from(room), api_.cusolverDnXgesvd, stream, 'S', 'S', n, n, type, a.data(),
            a.stride(), data_type<Real<T>>, values.data(), type, u.data(), u.stride(), type,
            v_adjoint.data(), v_adjoint.stride());
    copy(a, u, stream);
    return values;
  }

 private:
  static constexpr cudaDataType type = data_type<T>;

  Matrix<T> tau_of(Range columns) const {
    return {memory_.scalars.as<T>().subspan(columns), columns.size(), 1};
  }

  // The routines start and end with the same arguments.
  template <class Function, class... Arguments>
  void call(Function routine, Stream& stream, Arguments... arguments) {
    call_in(memory_.work, routine, stream, arguments...);
  }
  template <class Function, class... Arguments>
  void call_in(DeviceBytes work, Function routine, Stream& stream, Arguments... arguments) {
    check(api_.cusolverDnSetStream(handle_, cuda::native(stream)), "choosing a stream");
    check(routine(handle_, nullptr, arguments..., type, work.data(), work.size(),
                  memory_.host_work.data(), memory_.host_work.size(), memory_.info.data()),
          "factoring the matrix");
  }

  const Api& api_ = Api::loaded();
  cusolverDnHandle_t handle_;
  LibraryMemory memory_;
};

}  // namespace

Footprint query_cusolver(Device& device, const LibraryCall& call) {
  const Api& api = Api::loaded();
  const cudaDataType type = dispatch(call.type, []<Scalar T>(T) { return data_type<T>; });
  std::size_t on_device = 0;
  std::size_t on_host = 0;
  const auto ask = [&](auto query, auto... arguments) {
    check(query(device.attachment<Handle>().handle, nullptr, arguments..., type, &on_device,
                &on_host),
          "sizing a workspace");
  };
  if (call.routine == Routine::getrf) {
    ask(api.cusolverDnXgetrf_bufferSize, call.rows, call.columns, type, nullptr, call.stride);
  } else if (call.routine == Routine::potrf) {
    ask(api.cusolverDnXpotrf_bufferSize, lower, call.rows, type, nullptr, call.stride);
  } else if (call.routine == Routine::gesvd) {
    const Index n = call.columns;
    ask(api.cusolverDnXgesvd_bufferSize, 'S', 'S', n, n, type, nullptr, call.stride,
        call.type.single ? CUDA_R_32F : CUDA_R_64F, nullptr, type, nullptr, n, type, nullptr,
        call.stride);
    on_device += room_for_u(n, element_type(call.type).size);
  } else {
    ask(api.cusolverDnXgeqrf_bufferSize, call.rows, call.columns, type, nullptr, call.stride, type,
        nullptr);
  }
  return {static_cast<Bytes>(on_device), static_cast<Bytes>(on_host)};
}

template <Scalar T>
std::unique_ptr<Library<T>> make_cusolver(Device& device, const LibraryMemory& memory) {
  return std::make_unique<Cusolver<T>>(device, memory);
}

#define LADLE_INSTANTIATE(T) \
  template std::unique_ptr<Library<T>> make_cusolver(Device&, const LibraryMemory&)
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
