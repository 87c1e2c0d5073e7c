#include "solvers/kernels/library.hpp"

#include <climits>
#include <utility>

#include "solvers/kernels/cpu/lapack.hpp"
#include "solvers/kernels/cpu/launch.hpp"

namespace ladle::solvers {
namespace {

template <Scalar T>
constexpr auto gesvd_routine = routine_for<T>(LAPACKE_sgesvd_work, LAPACKE_dgesvd_work,
                                              LAPACKE_cgesvd_work, LAPACKE_zgesvd_work);

// Of gesvd's workspace, this many scalars a column serve as rwork. The rest is room for blocking.
constexpr Index real_work = 3;
constexpr Index gesvd_work = real_work + 3 + 2 * 32;

template <Scalar T>
class Lapack final : public Library<T> {
 public:
  explicit Lapack(const LibraryMemory& memory)
      : scalars_(cpu::view(memory.scalars)), work_(cpu::view(memory.work.as<T>())) {}

  void getrf(Matrix<T> a, Matrix<T> pivots, Stream& stream) override {
    launch(stream, a, a.columns(),
           [=, partners = scalars_.as<lapack_int>()] { getrf_now(a, partners.data(), pivots); });
  }

  void potrf(Matrix<T> a, Stream& stream) override {
    launch(stream, a, a.columns(), [a] { potrf_now(a); });
  }

  void geqrf(Matrix<T> a, Stream& stream) override {
    launch(stream, a, a.columns(), [m = BlasMatrix(a), tau = scalars_.as<T>(), work = work_] {
      LADLE_ASSERT(lapack::geqrf<T>(LAPACK_COL_MAJOR, m.rows, m.columns, m.data, m.stride,
                                    tau.data(), work.data(),
                                    checked_int(std::min<Index>(work.size(), INT_MAX))) == 0);
    });
  }

  void unpack_triangle(Matrix<T> a, Range columns, Matrix<T> r, Stream& stream) override {
    const HostMatrix<T> rows = view(a.rows(columns).right_of(columns.begin));
    cpu::launch(stream, [rows, triangle = view(r), tau = tau_of(columns)] {
      for (Index j = 0; j < rows.columns(); ++j) {
        for (Index i = 0; i < std::min(j + 1, rows.rows()); ++i) {
          if (tau[i] == T{0}) rows(i, j) = -rows(i, j);
          if (j < rows.rows()) triangle(i, j) = std::exchange(rows(i, j), i == j ? T{1} : T{0});
        }
      }
    });
  }

  void unpack_coupling(Matrix<T> gram, Range columns, Matrix<T> s, Stream& stream) override {
    cpu::launch(stream, [from = view(gram), to = view(s), tau = tau_of(columns)] {
      for (Index j = 0; j < to.columns(); ++j) {
        to(j, j) = T{1} / conjugate(tau[j] == T{0} ? T{2} : tau[j]);
        for (Index i = j + 1; i < to.rows(); ++i) to(i, j) = from(i, j);
      }
    });
  }

  DeviceSpan<Real<T>> gesvd(Matrix<T> a, Matrix<T> v_adjoint, Stream& stream) override {
    const HostSpan<Real<T>> values = scalars_.as<Real<T>>().first(a.columns());
    launch(stream, a, a.columns(),
           [m = BlasMatrix(a), v = BlasMatrix(v_adjoint), values,
            work = work_.first(gesvd_work * a.columns())] {
             const HostSpan<T> rest = work.from(real_work * m.columns);
             const auto call = [&](auto... rwork) {
               return gesvd_routine<T>(LAPACK_COL_MAJOR, 'O', 'S', m.rows, m.columns, m.data,
                                       m.stride, values.data(), nullptr, 1, v.data, v.stride,
                                       rest.data(), checked_int(rest.size()), rwork...);
             };
             if constexpr (is_complex<T>) {
               LADLE_ASSERT(call(work.template as<Real<T>>().data()) >= 0);
             } else {
               LADLE_ASSERT(call() >= 0);
             }
           });
    return {values.data(), values.size()};
  }

 private:
  HostSpan<T> tau_of(Range columns) const { return scalars_.as<T>().subspan(columns); }

  HostBytes scalars_;
  HostSpan<T> work_;
};

}  // namespace

Footprint query_lapack(const LibraryCall& call) {
  if (call.routine == Routine::gesvd) {
    return {.device = gesvd_work * call.columns * element_type(call.type).size};
  }
  if (call.routine != Routine::geqrf) return {};
  return dispatch(call.type, [&]<Scalar T>(T best) -> Footprint {
    openblas::run([&] {
      LADLE_ASSERT(lapack::geqrf<T>(LAPACK_COL_MAJOR, checked_int(call.rows),
                                    checked_int(call.columns), nullptr, checked_int(call.stride),
                                    nullptr, &best, -1) == 0);
    });
    return {.device = std::llround(std::real(best)) * size_of<T>};
  });
}

template <Scalar T>
std::unique_ptr<Library<T>> make_lapack(const LibraryMemory& memory) {
  return std::make_unique<Lapack<T>>(memory);
}

#define LADLE_INSTANTIATE(T) template std::unique_ptr<Library<T>> make_lapack(const LibraryMemory&)
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
