#include "solvers/plan/tall_cost.hpp"

#include "solvers/plan/staging.hpp"

namespace ladle::solvers {
namespace {

class TallCost {
 public:
  TallCost(const Problem& problem, const TallPlan& plan, const Resources& resources,
           const Speeds& speeds)
      : problem_(problem), plan_(plan), resources_(resources), speeds_(speeds) {}

  double seconds() const {
    const double blocks = std::ceil(nrhs_ / block_);
    const double first = with_reading(blas_start() + (plan_.tries_gram ? gram() : fold()));
    if (plan_.tries_gram) return touching() + first + join() + rhs() + 3 * blocks * pass();
    const double again = std::max(blocks - 1, 0.0) * (problem_.wide() ? 0 : 1);
    const double checks = blocks * (problem_.wide() ? 2 : 1) + (problem_.rank_tolerance ? 1 : 0);
    return touching() + first + again * later(fold()) + (1 + again) * (join() + svd()) +
           (stay_ ? 1 : 2) * rhs() + checks * later(pass()) + invert();
  }

 private:
  // The ring's pages, and on a CPU those of the rows that stay.
  double touching() const {
    if (speeds_.copies_overlap) return pinning_seconds(plan_.staging.ring, machine_);
    return static_cast<double>(plan_.stored_rows) * n_ * scalar_ / machine_.first_touch;
  }

  // cuBLAS starts in about half of cuSOLVER's time, and only once in a process. So it counts only
  // as far as it keeps the work from hiding behind the reading.
  double blas_start() const {
    if (plan_.tries_gram && n_ <= 128) return 0;
    return std::min(speeds_.library_start_seconds / 2, reading());
  }

  double reading() const {
    const Operand& a = *problem_.a;
    const double bytes =
        a.stored_share * rows_ * n_ * std::max(scalar_, static_cast<double>(a.info.type.size));
    const bool changed =
        problem_.weights || a.info.type.size != problem_.scalar_bytes();  // by the host
    return (changed ? 1.3 : 1) * reading_seconds(bytes, machine_) +
           rows_ * n_ * a.entry_flops / speeds_.peak_flops +
           std::ceil(rows_ / static_cast<double>(plan_.read_rows)) * 8 * machine_.launch_seconds;
  }
  double rhs() const { return reading_seconds(rows_ * nrhs_ * scalar_, machine_); }

  double with_reading(double work) const {
    if (plan_.reading == Reading::in_turn || !speeds_.copies_overlap) return reading() + work;
    const double chunks = std::ceil(rows_ / static_cast<double>(plan_.read_rows));
    return std::max(reading(), work) + std::min(reading(), work) / chunks;
  }
  double later(double work) const { return stay_ ? work : with_reading(work); }

  // For the device to read its rows once.
  double sweep() const { return rows_ * n_ * scalar_ / (2 * machine_.device_copy); }

  double gram() const { return sweep() + unit_ * rows_ * n_ * (n_ + 128) / speeds_.peak_flops; }

  double fold(double rows, double chunks) const {
    const double columns = n_ + std::min(block_, nrhs_);
    const double flops = unit_ * 2 * n_ * (2 * columns - n_) * (rows + chunks * n_ * 2 / 3);
    return flops / speeds_.flop_rate(plan_.width) +
           chunks * (n_ / speeds_.panel_columns + 8 * machine_.launch_seconds);
  }
  double fold() const {
    return 8 * sweep() + fold(rows_, std::ceil(rows_ / static_cast<double>(plan_.chunk_rows)));
  }

  // From the ranks' own parts to an R that has been looked at.
  double join() const {
    const double bytes = n_ * n_ * scalar_;
    const double merges = std::ceil(std::log2(resources_.ranks));
    const double factoring =
        plan_.tries_gram
            ? unit_ * n_ * n_ * n_ / 3 / speeds_.flop_rate(plan_.width) + n_ / speeds_.panel_columns
            : fold(merges * n_, merges);
    return factoring + (resources_.ranks - 1) * bytes / machine_.network + bytes / machine_.link +
           12 * (n_ / 64 + 8) * machine_.launch_seconds;
  }

  // r = b - A x, and A^H r
  double pass() const {
    const double columns = std::clamp(nrhs_, 1.0, block_);
    return std::max(2 * sweep(), unit_ * 4 * rows_ * n_ * columns / speeds_.peak_flops) +
           rows_ * columns * scalar_ / machine_.link;
  }

  // None of these is bound by flops, so the rates are rough.
  double svd() const {
    if (!problem_.rank_tolerance) return 0;
    const double cube = unit_ * n_ * n_ * n_;
    if (!plan_.library) return cube / (5e8 * std::sqrt(resources_.threads));
    return resources_.backend == Backend::cpu
               ? cube / 1e8
               : speeds_.library_start_seconds + n_ * 7e-5 + cube / 2.5e10;
  }

  double invert() const {
    if (!problem_.want.covariance && !problem_.want.inverse_diagonal) return 0;
    const double share = n_ * n_ / resources_.ranks;
    return std::ceil(n_ / block_ / resources_.ranks) * (n_ / 32 + 8) * machine_.launch_seconds +
           unit_ * 2 * share * n_ / speeds_.flop_rate(plan_.width) +
           share * scalar_ / (problem_.want.covariance ? machine_.file_write : machine_.link);
  }

  const Problem& problem_;
  const TallPlan& plan_;
  const Resources& resources_;
  const Speeds& speeds_;
  Profile::Machine machine_ = rates_through(plan_.staging.ring, resources_);
  bool stay_ = plan_.reading == Reading::once;
  double rows_ = static_cast<double>(ceil_div(problem_.height(), resources_.ranks));
  double n_ = static_cast<double>(problem_.order());
  double nrhs_ = static_cast<double>(problem_.nrhs);
  double block_ = static_cast<double>(plan_.block_columns);
  double scalar_ = static_cast<double>(problem_.scalar_bytes());
  double unit_ = problem_.type.complex ? 4 : 1;  // real flops in one of the type's
};

}  // namespace

double predict_seconds(const Problem& problem, const TallPlan& plan, const Resources& resources,
                       const Speeds& speeds) {
  return TallCost(problem, plan, resources, speeds).seconds();
}

}  // namespace ladle::solvers
