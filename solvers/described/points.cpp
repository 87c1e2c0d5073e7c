#include "solvers/described/points.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

#include "framework/io/elements/meaning.hpp"
#include "solvers/matrix/scaling.hpp"
#include "solvers/matrix/sources/radial.hpp"

namespace ladle::solvers {
namespace {

constexpr Index coordinates_at_once = 8192;  // that a thread reads into memory of its own

Bytes bytes_of_points(const Array& points) {
  return round_up(checked_multiply(element_count(points.shape()), size_of<double>),
                  arena_alignment);
}

// Whether a double may lack some of their digits, as of times in nanoseconds.
bool holds_wide_integers(const Array& points) {
  const Meaning& meaning = meaning_of(points.type());
  return points.type().is_integer() && points.type().size == 8 && !meaning.is_packed() &&
         !meaning.boolean;
}

// Into dense memory.
void read_finite(const Array& points, const Box& box, HostMatrix<double> to, ReadContext& reading) {
  read_as(points, box, Layout::column_major, to.span(), reading);
  for (Index k = 0; k < box.size(); ++k) {
    if (is_finite(to.data()[k])) continue;
    fail("{} holds {} at row {}, column {} (counting from 1), but points must be finite.",
         points.info().where, name_of_not_finite(to.data()[k]), box.rows.begin + k % to.rows() + 1,
         box.columns.begin + k / to.rows() + 1);
  }
}

// Takes room for as many sets as fit, from the smallest up.
template <Space S>
std::vector<MatrixView<double, S>> take_sets(Arena<S>& arena, const std::vector<ArrayPtr>& sets,
                                             Bytes allowance) {
  std::vector<std::size_t> order(sets.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t set) { return bytes_of_points(*sets[set]); });
  std::vector<MatrixView<double, S>> kept(sets.size());
  for (const std::size_t set : order) {
    const Array& points = *sets[set];
    allowance -= bytes_of_points(points);
    if (allowance < 0) break;
    kept[set] = {arena.template take<double>(points.rows() * points.columns()), points.rows(),
                 points.columns()};
  }
  return kept;
}

void for_each_block(const Box& box, Index height, Index width,
                    const std::function<void(const Box&)>& visit) {
  for (Index j = box.columns.begin; j < box.columns.end; j += width) {
    for (Index i = box.rows.begin; i < box.rows.end; i += height) {
      visit({{i, std::min(i + height, box.rows.end)}, {j, std::min(j + width, box.columns.end)}});
    }
  }
}

class JobWithPoints final : public Job {
 public:
  JobWithPoints(std::unique_ptr<Job> job, std::shared_ptr<PointSets> sets)
      : job_(std::move(job)), sets_(std::move(sets)) {}

  // A strategy that the points would crowd out leaves them the least.
  std::vector<Strategy> strategies(const Resources& resources) const override {
    const Footprint share{resources.budget.device / 8, resources.budget.host / 8};
    std::vector<Strategy> all = within(share, resources);
    const auto fits = [&](const Strategy& one) { return one.memory.fits(resources.budget); };
    if (std::ranges::all_of(all, fits) || footprint(share) == footprint({})) return all;
    for (Strategy& lean : within({}, resources)) {
      const auto same = std::ranges::find(all, lean.name, &Strategy::name);
      if (same != all.end() && !fits(*same)) *same = std::move(lean);
    }
    return all;
  }

  std::vector<DatasetSpec> outputs() const override { return job_->outputs(); }
  bool takes_grid() const override { return job_->takes_grid(); }
  std::vector<std::string> warnings() const override { return job_->warnings(); }

 private:
  Footprint footprint(const Footprint& allowance) const {
    return footprint_of(
        [&](Workspace& sizing) { const PointCache cache(sizing, *sets_, allowance); });
  }

  std::vector<Strategy> within(const Footprint& allowance, Resources resources) const {
    const Footprint own = footprint(allowance);
    resources.budget.device = std::max<Bytes>(resources.budget.device - own.device, 0);
    resources.budget.host = std::max<Bytes>(resources.budget.host - own.host, 0);
    std::vector<Strategy> all = job_->strategies(resources);
    for (Strategy& strategy : all) {
      strategy.memory.device = checked_add(strategy.memory.device, own.device);
      strategy.memory.host = checked_add(strategy.memory.host, own.host);
      strategy.run = [sets = sets_, allowance, run = std::move(strategy.run)](JobContext& job) {
        PointCache cache(job.memory, *sets, allowance);
        const auto withdraw = [](PointSets* lent) { lent->cache = nullptr; };
        const std::unique_ptr<PointSets, decltype(withdraw)> loan(sets.get(), withdraw);
        loan->cache = &cache;
        run(job);
        if (job.sequel) job.sequel = with_points(std::move(job.sequel), sets);
      };
    }
    return all;
  }

  std::unique_ptr<Job> job_;
  std::shared_ptr<PointSets> sets_;
};

}  // namespace

void PointSets::pair(Index one, Index other) {
  while (frames.size() < arrays.size()) frames.push_back(std::ssize(frames));
  std::ranges::replace(frames, Index{frames[other]}, Index{frames[one]});
}

PointCache::PointCache(Workspace& memory, const PointSets& sets, const Footprint& allowance)
    : sets_(sets), on_host_(take_sets(memory.host, sets.arrays, allowance.host)) {
  Bytes all = 0;
  Bytes least_window = 4 * KiB;
  for (const ArrayPtr& points : sets.arrays) {
    all = checked_add(all, bytes_of_points(*points));
    least_window = std::max(least_window, 8 * points->columns() * size_of<double>);
  }
  const bool keeps_all = all <= std::max(allowance.device, 2 * least_window);
  on_device_ = take_sets(memory.device, sets.arrays, keeps_all ? all : allowance.device / 2);
  const Bytes window =
      keeps_all ? 0 : std::max(std::min(allowance.device / 4, 64 * MiB), least_window);
  of_rows_.memory = memory.device.take<double>(window / size_of<double>);
  of_columns_.memory = memory.device.take<double>(window / size_of<double>);
  for (const std::vector<double>& one : sets.inverse_lengths) {
    inverse_lengths_.push_back(memory.device.take<double>(std::ssize(one)));
  }
}

void PointCache::load(Staging& staging, ReadContext& reading) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(loaded_, true)) return;
  std::set<Index> wide_frames;
  for (Index set = 0; set < std::ssize(sets_.arrays); ++set) {
    if (holds_wide_integers(*sets_.arrays[set])) wide_frames.insert(sets_.frames[set]);
  }
  for (const Index frame : wide_frames) find_origin(frame, reading);
  for (Index set = 0; set < std::ssize(sets_.arrays); ++set) {
    const HostMatrix<double> kept = std::exchange(on_host_[set], {});
    const Index axes = sets_.arrays[set]->columns();
    const Index step = std::max<Index>(1, coordinates_at_once / axes);
    staging.threads().for_each(ceil_div(kept.rows(), step), [&](Index piece) {
      const Range points = chunk_of(kept.rows(), step, piece);
      std::vector<double> memory(points.size() * axes);
      const HostMatrix<double> dense(memory, points.size(), axes);
      read(set, {points, {0, axes}}, dense, reading);
      copy(kept.rows(points), dense);
    });
    on_host_[set] = kept;
    upload(set, {0, on_device_[set].rows()}, on_device_[set], staging, reading);
  }
  for (std::size_t k = 0; k < inverse_lengths_.size(); ++k) {
    staging.upload(inverse_lengths_[k].bytes(),
                   HostSpan<const double>(sets_.inverse_lengths[k]).bytes());
  }
}

// On an axis whose integers a double would round, they count from the coordinate nearest to 0.
// No coordinate grows by that, so none loses digits that it had.
void PointCache::find_origin(Index frame, ReadContext& reading) {
  std::vector<double> least;
  std::vector<double> most;
  for (Index set = 0; set < std::ssize(sets_.arrays); ++set) {
    if (sets_.frames[set] != frame) continue;
    const Array& points = *sets_.arrays[set];
    const Index axes = points.columns();
    least.resize(axes, HUGE_VAL);
    most.resize(axes, -HUGE_VAL);
    const Index step = std::max<Index>(1, coordinates_at_once / axes);
    std::vector<double> memory(step * axes);
    for_each_block({{0, points.rows()}, {0, axes}}, step, axes, [&](const Box& box) {
      const HostMatrix<double> dense(memory, box.rows.size(), axes);
      read_finite(points, box, dense, reading);
      for (Index axis = 0; axis < axes; ++axis) {
        least[axis] = std::min(least[axis], std::ranges::min(dense.column(axis)));
        most[axis] = std::max(most[axis], std::ranges::max(dense.column(axis)));
      }
    });
  }
  std::vector<double> origin(least.size());
  for (std::size_t axis = 0; axis < origin.size(); ++axis) {
    if (std::max(-least[axis], most[axis]) < 0x1p53) continue;
    origin[axis] = std::clamp(0.0, least[axis], most[axis]);
  }
  if (origin != std::vector<double>(origin.size())) origins_[frame] = std::move(origin);
}

void PointCache::require_range(const Kernel& kernel, ReadContext& reading) const {
  if (is_definite(kernel.radial) || kernel.radial == Radial::multiquadric) return;
  const double least = kernel.radial == Radial::cubic ? 1e-100 : 1e-150;
  const std::vector<double>& inverse_lengths = sets_.inverse_lengths[kernel.lengths];
  const Index axes = sets_.arrays[kernel.rows]->columns();
  const Index step = std::max<Index>(1, coordinates_at_once / axes);
  std::vector<double> memory(step * axes);
  std::vector<double> first;
  long double reach = 0;  // from the first point, along any axis
  for (const Index set : {kernel.rows, kernel.columns}) {
    const Index count = sets_.arrays[set]->rows();
    for (Index piece = 0; piece * step < count && reach < least; ++piece) {
      const Range points = chunk_of(count, step, piece);
      const HostMatrix<double> dense(memory, points.size(), axes);
      read(set, {points, {0, axes}}, dense, reading);
      for (Index axis = 0; axis < axes; ++axis) {
        if (std::ssize(first) == axis) first.push_back(dense(0, axis));
        for (const long double value : dense.column(axis)) {
          reach = std::max(reach, std::abs(value - first[axis]) * inverse_lengths[axis]);
        }
      }
    }
  }
  if (reach == 0 || reach >= least) return;
  fail(
      "the `{}` kernel on {} underflows, since its points lie within {:.0e} lengths of each other. "
      "Give it a `length` near their distances.",
      name_of(kernel.radial), sets_.arrays[kernel.rows]->info().where, 2 * reach);
}

// Into dense memory.
void PointCache::read(Index set, const Box& box, HostMatrix<double> to,
                      ReadContext& reading) const {
  if (!on_host_[set].empty()) return copy(to, on_host_[set].block(box));
  const Array& points = *sets_.arrays[set];
  read_finite(points, box, to, reading);
  const auto origin = origins_.find(sets_.frames[set]);
  if (origin == origins_.end()) return;
  const bool is_wide = holds_wide_integers(points);
  const bool is_signed = points.type().kind == ElementType::Kind::signed_integer;
  if (is_wide) points.read(box, Layout::column_major, to.span().bytes(), reading);
  for (Index j = 0; j < to.columns(); ++j) {
    for (double& value : to.column(j)) {
      using Exact = Meaning::Number;
      const Exact exact = !is_wide    ? Exact{value}
                          : is_signed ? Exact(std::bit_cast<std::int64_t>(value))
                                      : Exact(std::bit_cast<std::uint64_t>(value));
      value = static_cast<double>(exact - origin->second[box.columns.begin + j]);
    }
  }
}

void PointCache::upload(Index set, Range points, Matrix<double> to, Staging& staging,
                        ReadContext& reading) const {
  Comm alone;
  MatrixTransfer<double>(staging, alone, {})
      .upload(to, sets_.arrays[set]->info().layout, [&](const Box& box, HostMatrix<double> tile) {
        read(set, {shifted(box.rows, points.begin), box.columns}, tile, reading);
      });
}

void PointCache::on_host(const Kernel& kernel, double scale, const Box& box, ReadContext& reading,
                         const Visit<Space::host>& visit) const {
  const Index axes = sets_.arrays[kernel.rows]->columns();
  const auto fetch = [&](Index set, Range points, std::vector<double>& memory) {
    if (!on_host_[set].empty()) return on_host_[set].rows(points);
    memory.resize(points.size() * axes);
    const HostMatrix<double> dense(memory, points.size(), axes);
    read(set, {points, {0, axes}}, dense, reading);
    return dense;
  };
  const Index step = std::max<Index>(32, round_down(coordinates_at_once / axes, 32));
  std::vector<double> rows;
  std::vector<double> columns;
  for_each_block(box, step, step, [&](const Box& place) {
    visit(place,
          {kernel.radial, scale, fetch(kernel.rows, place.rows, rows),
           fetch(kernel.columns, place.columns, columns), sets_.inverse_lengths[kernel.lengths]});
  });
}

void PointCache::on_device(const Kernel& kernel, double scale, const Box& box, Staging& staging,
                           ReadContext& reading, Stream& stream,
                           const Visit<Space::device>& visit) {
  const std::lock_guard lock(mutex_);
  const Index axes = sets_.arrays[kernel.rows]->columns();
  const auto is_kept = [&](Index set) { return !on_device_[set].empty(); };
  const auto most = [&](Index set) {
    return is_kept(set) ? Index{1} << 24 : of_rows_.memory.size() / axes;
  };
  const auto fetch = [&](Index set, Range points, Window& window) {
    if (is_kept(set)) return on_device_[set].rows(points);
    if (window.set != set || intersect(window.points, points) != points) {
      window.last_use.synchronize();
      window.points = {};
      upload(set, points, {window.memory, points.size(), axes}, staging, reading);
      window.set = set;
      window.points = points;
    }
    stream.wait(window.last_use);  // so that the next one stands for it too
    return Matrix<double>(window.memory, window.points.size(), axes)
        .rows(shifted(points, -window.points.begin));
  };
  for_each_block(box, most(kernel.rows), most(kernel.columns), [&](const Box& place) {
    visit(place,
          {kernel.radial, scale, fetch(kernel.rows, place.rows, of_rows_),
           fetch(kernel.columns, place.columns, of_columns_), inverse_lengths_[kernel.lengths]});
    if (!is_kept(kernel.rows)) of_rows_.last_use = stream.record();
    if (!is_kept(kernel.columns)) of_columns_.last_use = stream.record();
  });
}

std::unique_ptr<Job> with_points(std::unique_ptr<Job> job, std::shared_ptr<PointSets> sets) {
  if (sets->arrays.empty()) return job;
  return std::make_unique<JobWithPoints>(std::move(job), std::move(sets));
}

}  // namespace ladle::solvers
