#include "solvers/solve/factoring.hpp"

#include "solvers/solve/inspection.hpp"

namespace ladle::solvers {
namespace {

// Feeds a double M to a sweep in single precision. Each panel comes to the device in double, to
// its place in the kept copy or else to a buffer, and is measured and rounded there.
template <Scalar T>
class NarrowedInput final : public PanelSource<Single<T>> {
 public:
  // Make it after the matrix's start_norms(). It borrows the buffers of the matrix's PanelStore,
  // which must be idle meanwhile: only the thread that sends messages may ask it for one.
  NarrowedInput(InputMatrix<T>& matrix, Kernels<T>& kernels) : matrix_(matrix), kernels_(kernels) {
    stream_.wait(panels_.trailing().stream->record());
  }

  Event read(const Panel<Single<T>>& to) override {
    const Index number = to.columns.begin / panels_.layout().width();
    if (matrix_.has_room_for(number)) return pass_through(matrix_.kept(number), number, to);
    const Index buffer = turns_++ % std::ssize(released_);
    released_[buffer].synchronize();
    const DeviceBytes memory = panels_.idle_buffer(buffer).bytes();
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
  std::vector<Event> released_ = std::vector<Event>(panels_.layout().buffers);
  Index turns_ = 0;
};

}  // namespace

template <Scalar T, Scalar F>
Factoring<T, F>::Factoring(const Input<T>& input, const SweepPlan& plan, SweepJobMemory& memory,
                           JobContext& job)
    : input_(input),
      plan_(plan),
      memory_(memory),
      job_(job),
      transfer_(input.transfer().staging(), job.comm, {}),
      kernels_(open_kernels<F>(memory.common, job)),
      wide_kernels_(mixed ? open_kernels<T>(memory.common, job) : nullptr),
      library_(memory.library ? make_library<F>(job.device, *memory.library) : nullptr),
      store_(memory.sweep.store, job.device, transfer_.staging(), job.scratch),
      checkpoint_(plan.layout, store_, plan.scratch_rate, job),
      panels_(plan.layout, memory.sweep, store_, transfer_, job.device),
      matrix_(open_matrix()) {}

template <Scalar T, Scalar F>
InputMatrix<T> Factoring<T, F>::open_matrix() {
  const auto on = [&](Kernels<T>& its_kernels, PanelStore<T>& its_panels) {
    return InputMatrix<T>(input_, norms_, its_kernels, its_panels, memory_.kept_input,
                          plan_.reads_half(problem_), job_);
  };
  if constexpr (mixed) {
    return on(*wide_kernels_, wide_panels_.emplace(memory_.input_layout, memory_.wide.value(),
                                                   store_, input_.transfer(), job_.device));
  } else {
    return on(*kernels_, panels_);
  }
}

template <Scalar T, Scalar F>
std::unique_ptr<Factorization<F>> Factoring<T, F>::prepare(Method method, const Variant& variant) {
  panels_.use(traits_of(method).footer(plan_.layout.width()));
  return make_factorization(method, *kernels_, variant);
}

template <Scalar T, Scalar F>
std::optional<Breakdown> Factoring<T, F>::factor(const Factorization<F>& method, ResumePoint& point,
                                                 Solutions<T>* solutions) {
  const auto on_factored = [&]([[maybe_unused]] const Panel<F>& panel) {
    if constexpr (!mixed) {
      if (solutions != nullptr) solutions->advance(panel);
    }
  };
  const auto on_kept = [&](Index panel, std::uint64_t checksum, const Determinant& determinant) {
    if (solutions != nullptr) checkpoint_.note_panel(panel, checksum, determinant);
    point.determinant *= determinant;
  };
  std::optional<Breakdown> breakdown;
  const auto sweep = [&](PanelSource<F>& source) {
    breakdown =
        Sweep<F>(method, *kernels_, library_.get(), panels_, source, job_.log, on_factored, on_kept)
            .run(point.panels);
  };
  if (solutions != nullptr && plan_.starts_early && point.panels == 0) solutions->start_early();
  matrix_.start_norms();
  if constexpr (mixed) {
    NarrowedInput<T> narrowed(matrix_, *wide_kernels_);
    sweep(narrowed);
  } else {
    sweep(matrix_);
  }
  matrix_.finish_norms();
  panels_.leave_at_hand(point.panels);
  return breakdown;
}

template <Scalar T, Scalar F>
BlockOperators<T> Factoring<T, F>::operators(const Factorization<F>& method) {
  const Factors<F> factors(method, *kernels_, panels_, memory_.own_rows.as<F>());
  return {problem_, plan_, memory_, factors, matrix_, job_.log};
}

template <Scalar T, Scalar F>
Determinant Factoring<T, F>::determinant_of_a(const Determinant& share) const {
  Determinant determinant;
  for (const Determinant& each : job_.comm.all_gather_value(share)) determinant *= each;
  if (problem_.adjoint) determinant.sign = std::conj(determinant.sign);
  Index exponent = 0;
  for (Index i = 0; i < problem_.order(); ++i) exponent += scaling_.rows[i] + scaling_.columns[i];
  determinant.logarithm -= static_cast<double>(exponent) * std::log(2.0);
  return determinant;
}

template <Scalar T, Scalar F>
Norms Factoring<T, F>::measure() {
  matrix_.start_norms();
  matrix_.finish_norms();
  return measured();
}

template <Scalar T, Scalar F>
void Factoring<T, F>::inspect() {
  if (!shift_lost_) shift_lost_ = inspect_matrix(input_, norms_, job_.log);
}

template <Scalar T, Scalar F>
Norms Factoring<T, F>::equilibrate(Method method) {
  scaling_.clear();
  const Norms given = measure();
  inspect();
  if (traits_of(method).definite) {
    matrix_.scale_by_diagonal(scaling_);
  } else if (traits_of(method).hermitian) {
    norms_.equilibrate_symmetric(scaling_, [this] { measure(); });
  } else {
    norms_.equilibrate(scaling_, [this] { measure(); });
  }
  return given;
}

#define LADLE_INSTANTIATE(T) template class Factoring<T, T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);
template class Factoring<double, float>;
template class Factoring<std::complex<double>, std::complex<float>>;

}  // namespace ladle::solvers
