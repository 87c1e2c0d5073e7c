#include "solvers/factor/checkpoint.hpp"

#include <bit>
#include <fstream>

namespace ladle::solvers {
namespace {

std::uint64_t bits(double value) { return std::bit_cast<std::uint64_t>(value); }
double number(std::uint64_t bits) { return std::bit_cast<double>(bits); }

constexpr Index perturbed_code = 1024;

Index code_of(const Attempt& attempt) {
  return 2 * static_cast<Index>(attempt.method) + (attempt.equilibrated ? 1 : 0) +
         (attempt.perturbed ? perturbed_code : 0);
}

Attempt attempt_of(Index code) {
  return {static_cast<Method>(code % perturbed_code / 2), code % 2 != 0, code >= perturbed_code};
}

// A panel's note has its checksum and its determinant. Only LDLT's have the counts of pivots.
constexpr std::size_t short_note = 4;
constexpr std::size_t long_note = 6;

Determinant determinant_in(const Scratch::Note& note) {
  Determinant determinant{number(note[1]), {number(note[2]), number(note[3])}};
  if (note.size() == long_note) {
    determinant.negative = static_cast<Index>(note[4]);
    determinant.perturbed = static_cast<Index>(note[5]);
  }
  return determinant;
}

// It starts with the rank's number, so that Scratch removes it too.
Path method_file(const JobContext& job) {
  return job.scratch.folder() / fmt::format("{}.method", job.comm.rank());
}

}  // namespace

void note_handover(const Handover& handover, const JobContext& job) {
  std::ofstream(method_file(job)) << name_of(handover.first_try.value_or(Method::automatic))
                                  << (handover.in_double ? " double\n" : "\n");
}

Handover noted_handover(JobContext& job) {
  std::string name;
  std::string precision;
  std::ifstream(method_file(job)) >> name >> precision;
  Index code = 0;
  for (const Method method : factorizations()) {
    if (name == name_of(method)) code = static_cast<Index>(method);
  }
  code = job.comm.all_reduce_value(code, Reduction::min);
  return {.first_try = code == 0 ? std::nullopt : std::optional(static_cast<Method>(code)),
          .in_double = !job.comm.any(precision != "double")};
}

std::optional<ResumePoint> Checkpoint::resume() {
  if (!active_) return std::nullopt;
  const auto phase = job_.log.phase("resume");
  const BlockCyclic& distribution = layout_.columns;
  Comm& comm = job_.comm;
  const int q = layout_.process_column(comm.rank());
  const std::vector<Scratch::Note> notes = job_.scratch.resume(describe_layout(), job_.log);

  // A run that died between two attempts may have left the ranks in different ones.
  const Index code = notes.empty() ? -1 : static_cast<Index>(notes[0].at(0));
  const Index lowest = comm.all_reduce_value(code, Reduction::min);
  if (lowest != comm.all_reduce_value(code, Reduction::max)) {
    job_.log.warn(restart_warning);
    return std::nullopt;
  }
  if (code < 0) return std::nullopt;

  const Index first_missing = restore(notes, q) * distribution.ranks + q;
  ResumePoint point{attempt_of(code), std::min(comm.all_reduce_value(first_missing, Reduction::min),
                                               distribution.blocks())};
  const Index own = distribution.owned_before(point.panels, q);
  for (Index i = 1; i <= own; ++i) point.determinant *= determinant_in(notes[i]);
  job_.scratch.keep_notes(1 + own);
  // The report counts in slabs.
  if (comm.is_root()) job_.log.count_resumed(ceil_div(point.panels, layout_.slab_step()));
  return point;
}

// All that decides where a panel lies. The tier does not.
std::string Checkpoint::describe_layout() const {
  std::string text = fmt::format("sweep-1 {} {} {} {}", layout_.columns.ranks, layout_.width(),
                                 layout_.stride, layout_.scalar_bytes);
  if (layout_.split()) text += fmt::format(" rows {}", layout_.rows.ranks);
  if (layout_.half()) text += fmt::format(" taper {}", layout_.taper);
  return text;
}

// Returns how many of this rank's panels are sound.
Index Checkpoint::restore(const std::vector<Scratch::Note>& notes, int q) {
  for (Index own = 0; own + 1 < std::ssize(notes); ++own) {
    const Scratch::Note& note = notes[own + 1];
    const Range bytes = layout_.stored_bytes(own * layout_.columns.ranks + q);
    if ((note.size() != short_note && note.size() != long_note) ||
        !store_.restore(bytes, note[0])) {
      job_.log.warn(restart_warning);
      return own;
    }
  }
  return std::ssize(notes) - 1;
}

void Checkpoint::begin(const Attempt& attempt) {
  if (!active_) return;
  unsaved_.clear();
  due_end_ = 0;
  job_.scratch.keep_notes(0);
  job_.scratch.note({static_cast<std::uint64_t>(code_of(attempt))});
}

void Checkpoint::note_panel(Index panel, std::uint64_t checksum, const Determinant& determinant) {
  if (layout_.store.tier() == Tier::disk) return note(checksum, determinant);
  if (!active_) return;
  unsaved_.emplace_back(layout_.stored_bytes(panel), determinant);
  const Bytes bytes = unsaved_.back().first.end - unsaved_.front().first.begin;
  // A slab's panels finish close together, after its long updates, so one save takes them all.
  if (panel >= due_end_ && !policy_.is_due(bytes)) return;
  due_end_ = layout_.slab_from(panel).end;
  const double start = now();
  for (const auto& [range, its_determinant] : std::exchange(unsaved_, {})) {
    note(store_.save(range), its_determinant);
  }
  policy_.saved(bytes, now() - start);
}

void Checkpoint::note(std::uint64_t checksum, const Determinant& determinant) {
  Scratch::Note entry{checksum,
                      bits(determinant.logarithm),
                      bits(determinant.sign.real()),
                      bits(determinant.sign.imag()),
                      static_cast<std::uint64_t>(determinant.negative),
                      static_cast<std::uint64_t>(determinant.perturbed)};
  if (determinant.negative == 0 && determinant.perturbed == 0) entry.resize(short_note);
  job_.scratch.note(entry);
}

}  // namespace ladle::solvers
