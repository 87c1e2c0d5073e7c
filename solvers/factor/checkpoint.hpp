#pragma once

#include "framework/checkpoint/policy.hpp"
#include "framework/job/job.hpp"
#include "solvers/factor/determinant.hpp"
#include "solvers/factor/method.hpp"
#include "solvers/matrix/layout.hpp"

namespace ladle::solvers {

// One try at factoring the matrix.
struct Attempt {
  Method method = Method::lu;
  bool equilibrated = false;
  bool perturbed = false;  // small pivots are raised
};

// How far an attempt has come.
struct ResumePoint {
  Attempt attempt;
  Index panels = 0;         // finished, over all ranks
  Determinant determinant;  // of this rank's share of them
};

// What the earlier plans of a job have ruled out.
struct Handover {
  std::optional<Method> first_try;  // of `auto`
  bool in_double = false;           // mixed precision has given way
};

// A run that was planned again notes why beside the journal, which only a like plan can read. It
// is a hint: without it, what was ruled out is tried again.
void note_handover(const Handover& handover, const JobContext& job);
Handover noted_handover(JobContext& job);  // collective

// The journal of a factorization. A finished panel never changes, so it is its own checkpoint: the
// journal has only the attempt, and then a note for each of this rank's panels that is on the disk.
// A store in memory is saved there when the policy says so, if it `saves` at all.
class Checkpoint {
 public:
  // `write_rate` is that of the scratch disk.
  Checkpoint(const SweepLayout& layout, Store& store, double write_rate, JobContext& job)
      : layout_(layout),
        store_(store),
        job_(job),
        active_(layout.store.on_disk() > 0),
        policy_(job.checkpoint_every, write_rate) {}

  // Collective, and the first call. Restores the panels of an earlier run that all ranks can vouch
  // for.
  std::optional<ResumePoint> resume();

  void begin(const Attempt& attempt);
  // For each of this rank's panels in turn, once it is in the store.
  void note_panel(Index panel, std::uint64_t checksum, const Determinant& determinant);

 private:
  std::string describe_layout() const;
  Index restore(const std::vector<Scratch::Note>& notes, int q);
  void note(std::uint64_t checksum, const Determinant& determinant);

  const SweepLayout& layout_;
  Store& store_;
  JobContext& job_;
  bool active_;
  CheckpointPolicy policy_;
  std::vector<std::pair<Range, Determinant>> unsaved_;  // the panels' bytes in the store
  Index due_end_ = 0;                                   // the panels before it are saved at once
};

}  // namespace ladle::solvers
