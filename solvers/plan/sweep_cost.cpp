#include "solvers/plan/sweep_cost.hpp"
#include "solvers/checks/condition.hpp"
#include "solvers/kernels/leaf_shape.hpp"
#include "solvers/plan/grid_cost.hpp"
#include "solvers/plan/staging.hpp"

namespace ladle::solvers {
namespace {

constexpr double unpinning_rate = 5e10;  // bytes a second, on one thread of the driver
constexpr double call_seconds = 1e-6;    // for one read from the page cache, however short

// Of GMRES from single factors, as kernels take them, and for the other methods Gaussian matrices.
double mixed_steps(const Problem& problem) {
  if (traits_of(problem.planned_method()).definite) return 4;
  return std::min(3 + static_cast<double>(problem.order()) / 8192, 12.0);
}

// Seconds for the parts of a job, if its first attempt succeeds and, unless it is mixed, needs no
// refinement.
class Cost {
 public:
  Cost(const Problem& problem, const SweepPlan& plan, const Resources& resources,
       const Speeds& speeds)
      : problem_(problem),
        plan_(plan),
        method_(traits_of(problem.planned_method())),
        layout_(plan.layout),
        device_(resources.device.info()),
        machine_(rates_through(plan.staging.ring, resources)),
        speeds_(speeds),
        grid_(layout_, problem.planned_method(), problem.type.complex, resources, speeds),
        product_rate_(plan.mixed ? resources.profile.rate(flop_rate_name({}), speeds.peak_flops / 2)
                                 : speeds.flop_rate(layout_.width())),
        concurrent_(speeds.copies_overlap),
        threads_(resources.threads),
        ranks_(resources.ranks),
        process_rows_(layout_.rows.ranks),
        m_(static_cast<double>(layout_.rows.length)),
        n_(static_cast<double>(layout_.columns.length)),
        width_(static_cast<double>(layout_.width())),
        panels_(static_cast<double>(layout_.panels())),
        bytes_(m_ * n_ * static_cast<double>(layout_.scalar_bytes)),
        share_(static_cast<double>(layout_.most_local_rows() * layout_.most_local_columns() *
                                   layout_.scalar_bytes)),
        stored_(layout_.half() ? std::min(share_, static_cast<double>(layout_.store.size))
                               : share_),
        widening_(plan.mixed ? 2 : 1),
        kept_(static_cast<double>(plan.kept_input) /
              static_cast<double>(plan.input_layout().store.size)),
        solves_(plan.mixed ? 1 + mixed_steps(problem) : 1),
        products_(!problem.a       ? 0
                  : plan.mixed     ? 2 + mixed_steps(problem)
                  : problem.tall() ? 2
                                   : 1) {}

  double total() const {
    // A CPU's device memory is RAM, whose pages it must first get.
    const Index columns = layout_.in_core() ? layout_.most_local_columns() : layout_.slab_columns();
    const double touched = static_cast<double>(columns * layout_.column_bytes()) *
                           (layout_.in_core() ? stored_ / share_ : 1);
    const double touching =
        concurrent_ ? 0 : (touched + static_cast<double>(plan_.kept_input)) / machine_.first_touch;
    const double filling =
        problem_.saved ? read_blocks(stored_) + keep() + supply(kept_ * stored_) : factor();
    const double saving = problem_.want.factors ? fetch(stored_) + share_ / machine_.file_write : 0;
    const double unpinning = layout_.pinned ? away() * stored_ / unpinning_rate : 0;
    return touching + filling + solve() + invert() + saving + unpinning;
  }

 private:
  double factor() const {
    const auto [left_looking, right_looking, panels] =
        ranks_ == 1 ? sweep_alone() : grid_.factor(fetch(1));
    const double reading = supply(stored_);
    if (plan_.library) {
      return reading + speeds_.library_start_seconds + speeds_.library_ratio * right_looking;
    }
    const double other_half = plan_.reads_half(problem_) ? 0 : supply(share_ - stored_);
    if (layout_.in_core()) {
      return other_half + behind(reading, left_looking + right_looking, panels);
    }
    const double first_read = reading / static_cast<double>(layout_.slabs());
    return other_half + first_read + left_looking +
           together(right_looking, reading - first_read + keep());
  }

  GridCost::Seconds sweep_alone() const {
    const auto slabs = static_cast<double>(layout_.slabs());
    const double flops = flops_up_to(layout_.columns.length);
    // Panels are factored one after the other, at about half the updates' rate. On a GPU that
    // updates keep busy, their many short kernels also wait for room.
    const double panel_flops = std::min(1.0, 1.5 * width_ / n_) * flops;
    const double panels = (concurrent_ ? 2 : 1) * n_ / speeds_.panel_columns +
                          2 * panel_flops / speeds_.peak_flops + lone_leaves();
    // An update's row swaps and triangular solve take as long as a few more panels' height would.
    const double updates = flops / grid_.update_rate() * (1 + std::min(1.0, 2 * width_ / m_));
    const double own_updates = updates * std::min(1.0, 1.5 / slabs);  // by a slab's own panels

    // The mean part of the matrix that a later slab reads.
    const double streamed = (slabs - 1) * (method_.hermitian ? 1.0 / 6 : 0.5 - n_ / m_ / 6);
    return {.left_looking = streaming(updates - own_updates,
                                      fetch(streamed * share_) + steps(panels_ * (slabs - 1) / 2)),
            .right_looking = with_look_ahead(own_updates, panels + steps(2 * panels_)),
            .panels = panels};
  }

  // Where a leaf gets only one multiprocessor, each of its columns passes over it at that one's
  // rate.
  double lone_leaves() const {
    if (device_.cooperative_launch || plan_.library || method_.hermitian) return 0;
    return narrowest_leaf * bytes_ * device_.multiprocessors / machine_.device_copy;
  }

  // A slab's updates shrink to nothing from step to step, so its last panels are never hidden.
  double with_look_ahead(double updates, double panels) const {
    if (!concurrent_) return updates + panels;
    return panels >= 2 * updates ? panels : updates + panels * panels / (4 * updates);
  }

  // In core, a slab's work starts once it has been read and the one before is done.
  double behind(double reading, double work, double panels) const {
    const double linear = std::min(panels, work);
    double seconds = 0;
    for (Range slab = layout_.slab_from(0); !slab.empty(); slab = layout_.slab_from(slab.end)) {
      const Index done = slab.begin * layout_.width();
      const double left =
          linear * (1 - static_cast<double>(done) / n_) +
          (work - linear) * (1 - flops_up_to(done) / flops_up_to(layout_.columns.length));
      seconds = std::max(seconds, reading * static_cast<double>(slab.end) / panels_ + left);
    }
    return seconds;
  }

  double flops_up_to(Index columns) const {
    return factor_flops(problem_.planned_method(), problem_.type.complex, layout_.rows.length,
                        columns);
  }

  double solve() const {
    const auto leading = static_cast<double>(plan_.leading_rhs(problem_));
    // The block goes from owner to owner, and one process column works at a time.
    const double block_bytes = (leading + probe_count) * bytes_ / n_;
    const double hop =
        grid_.row().send(block_bytes / process_rows_) + grid_.exchange(leading + probe_count);
    const double pass = steps(2 * panels_) + 2 * panels_ * hop + refetch() +
                        2 * bytes_ / process_rows_ / machine_.device_copy;
    const double estimate = problem_.saved ? 0 : 2 * pass;
    const double check = reread();
    const double first = (plan_.starts_early ? 0.5 : solves_) * pass + products_ * check +
                         estimate -
                         (plan_.estimates_beside_check(problem_) ? std::min(estimate, check) : 0) +
                         solves_ * compute(flops_for(leading)) + products_ * multiply(leading);

    const double others = static_cast<double>(problem_.nrhs) - leading;
    const double rounds = std::ceil(others / ranks_ / static_cast<double>(plan_.block_columns));
    const double passing = (1 - kept_) * supply(share_) +
                           panels_ * grid_.row().hop(widening_ * bytes_ / process_rows_ / panels_);
    const double rhs_bytes = static_cast<double>(problem_.nrhs) * widening_ * bytes_ / n_ / ranks_;
    return first + solves_ * distributed_solves(others, rounds) +
           products_ * (multiply(others) / ranks_ + rounds * passing) +
           (1 + 2 * solves_ + 2 * products_) * read(rhs_bytes) +
           (problem_.omit.x ? 0 : rhs_bytes / machine_.file_write);
  }

  // A pass over A, for the first block.
  double reread() const {
    if (plan_.checks_on_host(plan_.first_block_columns(problem_))) {
      return widening_ * share_ / machine_.file_read;
    }
    return (1 - kept_) * supply(plan_.reads_half(problem_) ? stored_ : share_) +
           widening_ * share_ / machine_.device_copy / 2;
  }

  // By A, in the precision of the results.
  double multiply(double columns) const { return flops_for(columns) / product_rate_; }

  // The part of A whose factors have so many bytes, on the device.
  double supply(double bytes) const {
    if (!problem_.a) return 0;
    const double entries = bytes / static_cast<double>(layout_.scalar_bytes);
    const double stored = problem_.a->stored_share;
    // The host transposes each tile that lies across M's columns, which a GPU's link outruns.
    const bool across = (problem_.a->info.layout == Layout::row_major) != problem_.adjoint;
    const double transposing = across && concurrent_ && !problem_.square() ? 3.5 : 1;
    return (stored > 0 ? transposing * read_blocks(stored * widening_ * bytes) : 0) +
           entries * problem_.a->entry_flops / product_rate_ +
           (1 - stored) * widening_ * bytes / machine_.device_copy;
  }

  double invert() const {
    if (plan_.inverse_columns == 0) return 0;
    const double rounds = std::ceil(n_ / ranks_ / static_cast<double>(plan_.inverse_columns));
    const bool from_half = !problem_.want.inverse && (problem_.tall() || method_.definite);
    const double part = from_half ? 0.25 * n_ / m_ : 0.9;
    return part * distributed_solves(n_, rounds) +
           (problem_.want.inverse ? share_ / machine_.file_write : 0);
  }

  // For columns that are distributed to the ranks, while all panels pass each rank `rounds` times.
  double distributed_solves(double columns, double rounds) const {
    if (rounds == 0) return 0;
    const double visits = 2 * panels_ * rounds;
    const double bytes = rounds * bytes_ / process_rows_;
    const double exchanges = visits * grid_.exchange(columns * process_rows_ / ranks_ / rounds);
    return exchanges +
           streaming(compute(flops_for(columns)) / ranks_ + bytes / machine_.device_copy,
                     rounds * refetch() + visits * grid_.row().hop(bytes / visits) + steps(visits));
  }

  double flops_for(double columns) const {
    return (problem_.type.complex ? 8 : 2) * m_ * n_ * columns;
  }
  double compute(double flops) const { return flops / speeds_.flop_rate(layout_.width()); }
  double together(double a, double b) const {
    return concurrent_ ? std::max(a, b) + std::min(a, b) / 4 : a + b;
  }
  // Work on panels that pass through the buffers. The next can travel only if it has one too.
  double streaming(double work, double travel) const {
    const int held = !layout_.in_core() && layout_.columns.ranks > 1 ? 2 : 1;
    return layout_.buffers > held ? together(work, travel) : work + travel;
  }

  double read(double bytes) const { return reading_seconds(bytes, machine_); }

  // Of this rank's share. Several process rows read it block by block, a line at a time, and each
  // decodes the chunks that it shares with the others.
  double read_blocks(double bytes) const {
    if (!layout_.split()) return read(bytes);
    const double lines = bytes / width_ / static_cast<double>(layout_.scalar_bytes);
    const bool decodes = problem_.a && problem_.a->decode_need(1).least > 0;
    return read(bytes * (decodes ? process_rows_ : 1)) + lines * call_seconds / threads_ +
           steps(lines / width_);
  }

  double keep() const {
    if (layout_.in_core()) return 0;
    const double touching = static_cast<double>(layout_.store.on_host) / machine_.first_touch;
    if (layout_.store.tier() == Tier::host) {
      return away() * together(stored_ / machine_.link, touching);
    }
    return together(stored_ / machine_.link + stored_ / machine_.scratch_write, touching);
  }

  // From this rank's store to its device.
  double fetch(double bytes) const {
    if (layout_.in_core()) return 0;
    if (layout_.pinned) return bytes / machine_.pinned_link;
    const double cached =
        static_cast<double>(layout_.store.on_host) / static_cast<double>(layout_.store.size);
    return bytes *
           (cached / machine_.link + (1 - cached) / std::min(machine_.scratch_read, machine_.link));
  }

  // The part of the finished factors that the last slab does not leave at hand.
  double away() const {
    if (problem_.saved) return 1;
    return static_cast<double>(layout_.first_panel_beyond(plan_.block_bytes())) / panels_;
  }
  double refetch() const { return fetch(away() * share_); }

  // What it costs to take up `count` panels, however small.
  double steps(double count) const { return count * 4 * machine_.launch_seconds; }

  const Problem& problem_;
  const SweepPlan& plan_;
  const MethodTraits& method_;
  const SweepLayout& layout_;
  const DeviceInfo& device_;
  Profile::Machine machine_;
  const Speeds& speeds_;
  GridCost grid_;
  double product_rate_;
  bool concurrent_;  // whether transfers go on while the device computes
  double threads_;
  double ranks_;
  double process_rows_;
  double m_;
  double n_;
  double width_;
  double panels_;
  double bytes_;     // of the matrix
  double share_;     // of the rank that has most
  double stored_;    // of that, which may be half
  double widening_;  // from the factors' bytes to A's
  double kept_;      // the part of A that stays on the device
  double solves_;    // for each right-hand side
  double products_;  // with A, likewise
};

}  // namespace

double predict_seconds(const Problem& problem, const SweepPlan& plan, const Resources& resources,
                       const Speeds& speeds) {
  return Cost(problem, plan, resources, speeds).total();
}

}  // namespace ladle::solvers
