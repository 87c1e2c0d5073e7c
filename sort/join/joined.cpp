#include "sort/join/joined.hpp"

#include <algorithm>
#include <numeric>

#include "framework/core/stop.hpp"
#include "sort/layers/layer.hpp"

namespace ladle::sort {
namespace {

class Joined : public Layer {
 public:
  Joined(const Join& join, SourcePtr below, const Schema& schema)
      : Layer(std::move(below), schema), join_(join) {}

  ConstDeviceBytes on_device(int column, Range rows, const Device& device) const override {
    return makes(column) ? ConstDeviceBytes() : below().on_device(column, rows, device);
  }

 protected:
  const Join& join() const { return join_; }

 private:
  bool makes(int column) const final { return column >= join_.first_column; }

  const Join& join_;
};

class JoinedByValue final : public Joined {
 public:
  JoinedByValue(const Join& join, SourcePtr below, const Schema& schema,
                std::vector<SpilledColumn> columns)
      : Joined(join, std::move(below), schema), columns_(std::move(columns)) {}

 private:
  void make(int column, Range rows, HostBytes to, ReadContext& /*context*/) const override {
    columns_.at(column - join().first_column).read(rows, to);
  }

  std::vector<SpilledColumn> columns_;
};

class JoinedByPosition final : public Joined {
 public:
  using Joined::Joined;

 private:
  void make(int column, Range rows, HostBytes to, ReadContext& context) const override {
    if (column == join().row_column()) return number_rows(rows.begin, to.as<Index>());
    const int theirs = join().brought[column - join().first_column].their_column;
    join().theirs->read_rows(theirs, rows, to, context);
  }
};

class JoinedByRange final : public Joined {
 public:
  // The rows from `covered` on lie in no range.
  JoinedByRange(const Join& join, SourcePtr below, const Schema& schema, Index covered)
      : Joined(join, std::move(below), schema), covered_(covered) {}

 private:
  void make(int column, Range rows, HostBytes to, ReadContext& context) const override {
    const Bytes row_bytes = schema().columns[column].row_bytes();
    std::vector<Index> theirs;
    for_each_stretch(rows, size_of<Index>, [&](Range stretch) {
      const HostBytes part =
          to.subspan((stretch.begin - rows.begin) * row_bytes, stretch.size() * row_bytes);
      theirs.resize(intersect(stretch, {0, covered_}).size());
      std::iota(theirs.begin(), theirs.end(), stretch.begin);
      join().offsets.value().locate(theirs, context);
      if (column == join().row_column()) return number(stretch, theirs, part.as<Index>(), context);
      const Join::Brought& brought = join().brought[column - join().first_column];
      gather_rows(*join().theirs, brought.their_column, theirs, part, context);
      copy_strided(part.data() + std::ssize(theirs) * row_bytes, row_bytes, brought.fallback.data(),
                   0, row_bytes, stretch.size() - std::ssize(theirs));
    });
  }

  void number(Range rows, const std::vector<Index>& theirs, HostSpan<Index> to,
              ReadContext& context) const {
    const std::optional<int> guard = join().guard;
    if (guard) below().read_rows(*guard, rows, to.bytes(), context);
    for (Index i = 0; i < to.size(); ++i) {
      to[i] = i >= std::ssize(theirs) || (guard && to[i] < 0) ? -1 : theirs[i];
    }
  }

  Index covered_;
};

// Rows that an earlier join has dropped need no match.
void check_covered(const Join& join, const TableSource& ours, Index covered,
                   const SourceContext& context) {
  if (join.spec.missing.action != MissingSpec::Action::fail) return;
  Index count = 0;
  Index first = 0;
  const Range beyond = intersect(ours.share(context.job.comm), {covered, ours.most_rows()});
  for_each_stretch(beyond, size_of<Index>, [&](Range rows) {
    stop_if_requested();
    std::vector<Index> guard(rows.size());
    if (join.guard)
      ours.read_rows(*join.guard, rows, HostSpan<Index>(guard).bytes(), context.reads);
    for (Index i = 0; i < rows.size(); ++i) {
      if (guard[i] >= 0 && count++ == 0) first = rows.begin + i;
    }
  });
  join.check_matched(ours, count, first, context);
}

}  // namespace

SourcePtr join_in_order(const Join& join, SourcePtr below, const Schema& schema,
                        const SourceContext& context) {
  if (!join.offsets) return std::make_shared<JoinedByPosition>(join, std::move(below), schema);
  const Index ranges = join.theirs->most_rows();
  join.offsets->check(below->most_rows(), false, context.job.comm, context.reads);
  const Index covered = join.offsets->count() > ranges ? join.offsets->at(ranges, context.reads)
                        : ranges > 0                   ? below->most_rows()
                                                       : 0;
  check_covered(join, *below, covered, context);
  return std::make_shared<JoinedByRange>(join, std::move(below), schema, covered);
}

SourcePtr with_answers(const Join& join, SourcePtr below, const Schema& schema,
                       std::vector<SpilledColumn> columns) {
  return std::make_shared<JoinedByValue>(join, std::move(below), schema, std::move(columns));
}

}  // namespace ladle::sort
