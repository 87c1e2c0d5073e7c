#include "sort/layers/offsets.hpp"

#include <algorithm>

#include "framework/core/stop.hpp"
#include "sort/table/row_vectors.hpp"

namespace ladle::sort {
namespace {

constexpr Index offsets_at_once = 2048;

}  // namespace

Offsets::Offsets(const Source& source, const Catalog& catalog, std::string key)
    : array_(standing(catalog.array(source))), key_(std::move(key)) {
  if (!array_->type().is_integer() || array_->shape().empty() || array_->columns() != 1) {
    fail("`{}` needs a list of integer row offsets, but {} is {} of shape {}.", key_,
         array_->info().where, array_->type().name(), format_shape(array_->shape()));
  }
}

void Offsets::read(Index first, HostSpan<Index> to, ReadContext& context) const {
  read_as(*array_, {{first, first + to.size()}, {0, 1}}, Layout::row_major, to, context);
}

Index Offsets::at(Index position, ReadContext& context) const {
  Index offset = 0;
  read(position, {&offset, 1}, context);
  return offset;
}

void Offsets::check(Index rows, bool ends, Comm& comm, ReadContext& context) const {
  const auto fail_at = [&](Index position, Index value, const std::string& wanted) {
    fail("{}: offset {} (counted from 0) is {}, but must be {}. `{}` rise from 0 to the {} rows.",
         array_->info().where, position, value, wanted, key_, rows);
  };
  const Range mine = even_share(count(), comm.size(), comm.rank());
  std::vector<Index> offsets;
  for (Index first = mine.begin; first < mine.end; first += offsets_at_once) {
    stop_if_requested();
    offsets.resize(std::min(offsets_at_once + 1, count() - first));
    read(first, offsets, context);
    if (first == 0 && offsets[0] != 0) fail_at(0, offsets[0], "0");
    const auto fall = std::is_sorted_until(offsets.begin(), offsets.end());
    if (fall != offsets.end()) {
      fail_at(first + (fall - offsets.begin()), *fall, fmt::format("at least {}", fall[-1]));
    }
    const Index last = offsets.back();
    if (first + std::ssize(offsets) == count() && (ends ? last != rows : last > rows)) {
      fail_at(count() - 1, last, fmt::format("{}{}", ends ? "" : "at most ", rows));
    }
  }
  comm.barrier();
}

void Offsets::locate(HostSpan<Index> rows, ReadContext& context) const {
  if (rows.empty()) return;
  Index position =
      largest_that(0, count() - 1, [&](Index other) { return at(other, context) <= rows[0]; });
  Index* row = rows.begin();
  std::vector<Index> ends;
  while (row != rows.end() && position + 1 < count()) {
    ends.resize(std::min(offsets_at_once, count() - 1 - position));
    read(position + 1, ends, context);
    for (const Index end : ends) {
      for (; row != rows.end() && *row < end; ++row) *row = position;
      ++position;
    }
  }
  std::fill(row, rows.end(), position);
}

}  // namespace ladle::sort
