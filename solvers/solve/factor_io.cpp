#include "solvers/solve/factor_io.hpp"

#include <atomic>

#include "solvers/checks/accuracy.hpp"
#include "solvers/checks/diagnosis.hpp"
#include "solvers/matrix/sources/shifted.hpp"
#include "solvers/solve/inspection.hpp"

namespace ladle::solvers {
namespace {

// Adds up the ranks' terms for the panels, and the exponents' terms, whose positions count down.
std::uint64_t total_checksum(std::uint64_t of_panels, const Problem& problem,
                             const Scaling& scaling, Comm& comm) {
  std::uint64_t sum = comm.all_reduce_value(of_panels, Reduction::sum);
  for (Index i = 0; i < problem.rows; ++i) sum += checksum_term(scaling.rows[i], -1 - 2 * i);
  for (Index j = 0; j < problem.columns; ++j) sum += checksum_term(scaling.columns[j], -2 - 2 * j);
  return sum;
}

// The rows of the saved panel that lie in this rank's stored one, and where. The footer follows the
// last block in both, and so counts as a part of it.
template <Scalar T>
std::vector<BlockCyclic::Run> own_rows(PanelStore<T>& panels, Index panel) {
  const SweepLayout& layout = panels.layout();
  const Index first = layout.half() ? panel : 0;
  auto runs = layout.rows.runs({first, layout.rows.blocks()}, panels.grid().p());
  for (auto& [global, local] : runs) {
    local = shifted(local, -panels.local_row(first * layout.width()));
    if (global.end < layout.rows.length) continue;
    global.end += panels.footer().rows;
    local.end += panels.footer().rows;
  }
  return runs;
}

// Lends one rank host memory for what a saved panel has above the rows that are stored.
template <Scalar T>
void for_each_unstored_tile(PanelStore<T>& panels, Index panel,
                            const typename MatrixTransfer<T>::Visit& visit) {
  const SweepLayout& layout = panels.layout();
  if (!layout.half() || layout.rows.owner(panel) != panels.grid().p()) return;
  const Range columns = layout.columns.block(panel);
  panels.transfer().staging().lend_slots(columns.size(), [&](Index j, HostBytes slot) {
    const HostSpan<T> memory = slot.as<T>();
    for (Index piece = 0; piece * memory.size() < columns.begin; ++piece) {
      const Range rows = chunk_of(columns.begin, memory.size(), piece);
      visit({rows, shifted({j, j + 1}, columns.begin)}, {memory, rows.size(), 1});
    }
  });
}

Box moved(const Box& box, Index down, Index right) {
  return {shifted(box.rows, down), shifted(box.columns, right)};
}

void save_exponents(const Exponents& exponents, const Region& region) {
  constexpr Index step = 8 * KiB;
  const Index count = region.size() / size_of<std::int16_t>;
  for (Index first = 0; first < count; first += step) {
    std::vector<std::int16_t> values(std::min(step, count - first));
    for (Index i = 0; i < std::ssize(values); ++i) values[i] = exponents[first + i];
    region.write(first * size_of<std::int16_t>, HostSpan<std::int16_t>(values).bytes());
  }
}

void load_exponents(Exponents& exponents, const Array& array, ReadContext& reading) {
  const HostSpan<std::int16_t> values = exponents.values();
  if (!values.empty()) array.read_rows({0, values.size()}, values.bytes(), reading);
  if (std::count(values.begin(), values.end(), 0) == values.size()) exponents.clear();
}

using Shifts = HostSpan<const std::complex<double>>;

void save_shifts(const Problem& problem, const Region& region, ReadContext& reading) {
  Diagonal{1.0, problem.shifts}.for_each_part(
      {0, problem.rows}, reading, [&](Range part, Shifts values) {
        if (problem.has_complex_shift())
          return region.write(part.begin * size_of<std::complex<double>>, values.bytes());
        std::vector<double> reals(values.size());
        std::ranges::transform(values, reals.begin(),
                               [](std::complex<double> value) { return value.real(); });
        region.write(part.begin * size_of<double>, HostSpan<double>(reals).bytes());
      });
}

// For a job that repeats them.
void require_saved_shifts(const Problem& problem, const SavedFactors& saved, ReadContext& reading) {
  Diagonal{1.0, problem.shifts}.for_each_part(
      {0, problem.rows}, reading, [&](Range part, Shifts given) {
        Diagonal{1.0, saved.shifts}.for_each_part(part, reading, [&](Range piece, Shifts values) {
          if (std::ranges::equal(values, given.subspan(shifted(piece, -part.begin)))) return;
          fail(
              "`shift` contradicts the factors in {}. Leave `shift` out, or factor the matrix "
              "again.",
              saved.where);
        });
      });
}

}  // namespace

template <Scalar T>
void save_factors(const Problem& problem, const Scaling& scaling, PanelStore<T>& panels,
                  Method method, const Summary& summary, ReadContext& reading, JobContext& job) {
  const auto phase = job.log.phase("write");
  const SweepLayout& layout = panels.layout();
  const Index height = problem.height() + panels.footer().rows;
  std::vector<DatasetSpec> datasets = factor_datasets(
      problem.output, problem.factor_type(), problem.rows, problem.columns, panels.footer().rows);
  if (problem.shifts) datasets.push_back(shifts_dataset(problem.output, *problem.shifts));
  const std::vector<Region> regions = job.output.create(datasets);

  std::atomic<std::uint64_t> sum = 0;
  const auto write = [&](const Box& place, HostMatrix<T> tile) {
    sum += checksum_terms(tile, place, height);
    // Whole columns are one stretch of the file.
    const Index step = tile.rows() == height ? tile.columns() : 1;
    for (Index j = 0; j < tile.columns(); j += step) {
      regions[0].write(((place.columns.begin + j) * height + place.rows.begin) * size_of<T>,
                       tile.columns({j, j + step}).span().bytes());
    }
  };
  for (const Index k : panels.own()) {
    for_each_unstored_tile(panels, k, [&](const Box& place, HostMatrix<T> tile) {
      std::ranges::fill(tile.span(), T{0});
      write(place, tile);
    });
    panels.with_stored(k, [&](Matrix<T> stored) {
      for (const BlockCyclic::Run& run : own_rows(panels, k)) {
        panels.transfer().download(stored.rows(run.local), [&](const Box& box, HostMatrix<T> tile) {
          write(moved(box, run.global.begin, k * layout.width()), tile);
        });
      }
    });
  }
  // A description may have said that, which a later job need not have.
  const bool hermitian = problem.complex_matrix && problem.gives_inertia();
  const FactorRecord record{.method = method,
                            .width = layout.width(),
                            .adjoint = problem.adjoint,
                            .complex_matrix = problem.complex_matrix,
                            .mixed = problem.mixed,
                            .shift = problem.shift,
                            .imaginary_shift = problem.imaginary_shift,
                            .has_shifts = problem.shifts != nullptr,
                            .triangle = problem.triangle,
                            .symmetry = hermitian ? Symmetry::hermitian : problem.symmetry,
                            .summary = summary,
                            .checksum = total_checksum(sum, problem, scaling, panels.comm())};
  if (!panels.comm().is_root()) return;
  save_exponents(scaling.rows, regions[1]);
  save_exponents(scaling.columns, regions[2]);
  if (problem.shifts) save_shifts(problem, regions[3], reading);
  record.write(job.output);
}

template <Scalar T>
void load_factors(const Problem& problem, Scaling& scaling, PanelStore<T>& panels,
                  ReadContext& reading) {
  const SavedFactors& saved = problem.saved.value();
  const auto phase = reading.log().phase("read");
  const SweepLayout& layout = panels.layout();
  if (saved.shifts && problem.shifts && problem.shifts != saved.shifts)
    require_saved_shifts(problem, saved, reading);
  load_exponents(scaling.rows, *saved.row_exponents, reading);
  load_exponents(scaling.columns, *saved.column_exponents, reading);

  std::atomic<std::uint64_t> sum = 0;
  const auto read = [&](const Box& place, HostMatrix<T> tile, bool counts) {
    read_as(*saved.panels, transposed(place), Layout::row_major, tile.span(), reading);
    if (counts) sum += checksum_terms(tile, place, problem.height() + panels.footer().rows);
  };
  for (const Index k : panels.own()) {
    const auto upload = [&](Matrix<T> to, Index first_row, bool counts) {
      panels.transfer().upload(to, Layout::column_major, [&](const Box& box, HostMatrix<T> tile) {
        read(moved(box, first_row, k * layout.width()), tile, counts);
      });
    };
    const auto load = [&](Matrix<T> stored) {
      for (const auto& run : own_rows(panels, k))
        upload(stored.rows(run.local), run.global.begin, true);
      if (layout.split()) {
        const Panel<T> panel = panels.panel_in(stored, k);
        upload(panel.footer, problem.height(), false);
        upload(panel.diagonal_copy, panel.columns.begin, false);
      }
      panels.keep(k, stored);
    };
    for_each_unstored_tile(panels, k,
                           [&](const Box& place, HostMatrix<T> tile) { read(place, tile, true); });
    if (layout.in_core()) {
      load(panels.place_of(k));
    } else {
      panels.with_buffer([&](DeviceBytes memory) { load(panels.stored_in(memory, k)); });
    }
  }
  if (total_checksum(sum, problem, scaling, panels.comm()) != saved.record.value().checksum) {
    fail("the factors in {} are damaged: their checksum is wrong. Factor the matrix again.",
         saved.where);
  }
}

template <Scalar T>
bool are_mismatched(const Input<T>& input, double probe_error) {
  const Problem& problem = input.problem();
  const FactorRecord& record = problem.saved.value().record.value();
  const Summary& summary = record.summary;
  if (std::isinf(probe_error)) require_finite_matrix(input);
  // The probes are the same in every job, so only the rounding of their solves may differ.
  const Tolerances tolerances = Tolerances::of_factors(problem);
  const double scatter = traits_of(problem.method).perturbs ? 32 : 4;  // growth widens it
  // Where their error was not saved, only Cholesky is sure to have had a small one.
  const double bound = summary.probe_error || traits_of(problem.method).definite
                           ? 2 * tolerances.acceptable + scatter * summary.probe_error.value_or(0)
                           : tolerances.stable;
  bool mismatched = probe_error > bound;
  if (summary.sample) {
    const DiagonalSample found = sample_diagonal(input);
    const bool both_double = !problem.type.single && (!problem.mixed || record.mixed);
    const double slack = 4 * (both_double ? epsilon<double> : epsilon<float>);
    for (const auto part : {&DiagonalSample::diagonal, &DiagonalSample::beside}) {
      mismatched |= std::abs(found.*part - *summary.sample.*part) > slack * found.*part;
    }
  }
  if (!input.transfer().comm().any(mismatched)) return false;
  // Refinement would find a solution of a wide system, but not the shortest.
  if (!problem.b || problem.wide() || problem.want.inverse || problem.want.inverse_diagonal ||
      problem.want.covariance) {
    fail("{}. Factor it again.", mismatched_factors(problem));
  }
  return true;
}

#define LADLE_INSTANTIATE(T)                                                          \
  template void save_factors(const Problem&, const Scaling&, PanelStore<T>&, Method,  \
                             const Summary&, ReadContext&, JobContext&);              \
  template void load_factors(const Problem&, Scaling&, PanelStore<T>&, ReadContext&); \
  template bool are_mismatched(const Input<T>&, double)
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
