#include "sort/output/groups.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "framework/core/threads/workers.hpp"

namespace ladle::sort {
namespace {

constexpr Index after_all = std::numeric_limits<Index>::max();
// The pieces that a thread takes at a time: enough to pay for their copy from the device.
constexpr Index least_stretch = 256;
constexpr Index ample_stretch = Index{1} << 17;
constexpr Index most_stretches = 4096;

// Each worker should have two stretches in every batch of groups that is appended.
Index stretch_for(const Problem& problem, const Plan& plan, Index workers) {
  Index pieces = ample_stretch;
  for (const GroupResult& result : problem.group_results) {
    const Chunking chunking = plan.chunking_of(result.dataset, problem.spec.gzip);
    pieces = std::min(pieces, chunking.batch * chunking.rows / (2 * workers));
  }
  return std::max(pieces, least_stretch);
}

Index workers_in(HostBytes buffer, const Problem& problem, const ThreadPool& threads) {
  const Bytes least = std::max(16 * KiB, size_of<Piece> + size_of<Word> + widest_partial(problem));
  return std::clamp<Index>(buffer.size() / least, 1, threads.size());
}

}  // namespace

Groups::Groups(const Problem& problem, const Plan& plan, DeviceChunk& chunk, Staging& staging,
               const Appenders& appenders, HostBytes buffer, Comm& comm, JobLog& log)
    : chunk_(chunk),
      staging_(staging),
      buffer_(buffer),
      workers_(workers_in(buffer, problem, staging.threads())),
      stretch_(stretch_for(problem, plan, workers_)),
      comm_(comm),
      log_(log),
      boundaries_(chunk, comm, problem.group_keys),
      range_(problem.spec.groups.value().range.value_or(Range{})) {
  for (const GroupResult& result : problem.group_results) {
    const GroupFolder folder(result);
    results_.push_back(
        {result, *appenders.at(result.dataset.path), folder, Folded(folder.folded_bytes())});
    if (result.kind == GroupResult::Kind::number) range_key_ = &result;
  }
}

void Groups::open_window(Range rows) {
  const auto phase = log_.phase("groups");
  window_ = {rows, chunk_.find_pieces(rows)};
  window_.opens_group = std::is_neq(boundaries_.compare(rows.size())[comm_.rank()]);
  if (range_key_ != nullptr) {
    window_.keys = chunk_.reduce(*range_key_, window_.pieces, rows.size());
    window_.key_bytes = range_key_->aggregate.type.size;
  }
  surveys_ = comm_.all_gather_value(survey());
  for (int rank = 0; rank < comm_.size(); ++rank) {
    pieces_ += surveys_[rank].pieces;
    if (rank == comm_.rank()) entering_ = last_;
    if (const Survey& theirs = surveys_[rank]; theirs.opened > 0) {
      last_ = {range_key_ != nullptr ? theirs.last.number : last_.number + theirs.opened,
               theirs.last.first_row};
    }
    if (rank == comm_.rank()) leaving_ = last_;
  }
  if (range_key_ != nullptr) return;
  for (Start& start : starts_) start.group += entering_.number + 1;
}

HostBytes Groups::buffer_of(Index worker) const {
  return buffer_.subspan(even_share(buffer_.size(), workers_, worker));
}

Groups::Stretch Groups::survey(Range pieces, HostBytes buffer) const {
  Stretch found;
  for (PieceReader piece(window_, pieces, {}, 0, staging_, buffer); piece.index() < pieces.end;
       piece.advance()) {
    found.pieces += piece.digest();
    if (!piece.opens_group()) continue;
    found.last_opener = piece.index();
    found.last_row = piece.row();
    if (range_key_ != nullptr) found.last_key = piece.key();
    if (found.opened++ > 0) continue;
    found.first_opener = found.last_opener;
    found.first_key = found.last_key;
  }
  return found;
}

// Also finds the starts, whose groups count from the window's first unless they are a range's.
Groups::Survey Groups::survey() {
  const Index pieces = window_.pieces.size();
  const Index count = workers_ == 1 ? 1
                                    : std::min({std::max(2 * workers_, pieces / stretch_),
                                                ceil_div(pieces, least_stretch), most_stretches});
  std::vector<Stretch> stretches(count);
  for_each_on_workers(staging_.threads(), workers_, {0, count}, [&](Index worker, Index index) {
    stretches[index] = survey(even_share(pieces, count, index), buffer_of(worker));
  });
  Survey found{.rows = window_.rows.size()};
  starts_.clear();
  for (const Stretch& stretch : stretches) {
    found.pieces += stretch.pieces;
    if (stretch.opened == 0) continue;
    const bool has_range = range_key_ != nullptr;
    starts_.push_back(
        {has_range ? number_in_range(stretch.first_key) : found.opened, stretch.first_opener});
    found.opened += stretch.opened;
    found.last_opener = stretch.last_opener;
    found.last = {has_range ? number_in_range(stretch.last_key) : -1, stretch.last_row};
  }
  return found;
}

Index Groups::number_in_range(Word key) const {
  const auto& ranks = range_key_->ranks;
  const Aggregate plain{.type = ranks ? ranks->type : range_key_->aggregate.type};
  const bool is_missing = ranks && key == ranks->of_missing();
  const __int128 value = plain.term(ranks ? ranks->bits_of(key) : key).integer;
  if (is_missing || value < range_.begin || value >= range_.end) {
    fail(
        "{} is outside `groups.range`, which runs from {} to {}. Widen the range, or drop such "
        "rows with `where`.",
        is_missing ? "a missing key" : fmt::format("the key {}", value), range_.begin,
        range_.end - 1);
  }
  return static_cast<Index>(value - range_.begin);
}

void Groups::reduce(int column) {
  if (surveys_[0].rows == 0) return;  // nor have the later ranks any
  for (Result& result : results_) {
    if (result.wanted.column != column) continue;
    const auto phase = log_.phase("groups");
    const Range ending{std::max<Index>(entering_.number, 0), std::max<Index>(leaving_.number, 0)};
    if (result.folded.empty()) {
      write(result, {}, ending);
      continue;
    }
    const ConstDeviceBytes partials =
        chunk_.reduce(result.wanted, window_.pieces, window_.rows.size());
    Folded for_next_round = pass_on(result, partials);
    write(result, partials, ending);
    result.folded = std::move(for_next_round);
  }
}

// Each rank sends the next what is folded of the group that leaves its window, and the last sends
// it to the root, which this returns. Floats must be added in order, so a rank whose window lies
// inside one group waits its turn.
Groups::Folded Groups::pass_on(Result& result, ConstDeviceBytes partials) {
  const int ranks = comm_.size();
  const int me = comm_.rank();
  std::vector<int> turns(ranks);
  for (int rank = 1; rank < ranks; ++rank) {
    turns[rank] = surveys_[rank].opened > 0 ? 0 : turns[rank - 1] + 1;
  }
  Folded leaving;
  Folded for_next_round(result.folded.size());
  const int before = (me + ranks - 1) % ranks;
  for (int turn = 0, last = *std::max_element(turns.begin(), turns.end()); turn <= last; ++turn) {
    std::vector<ConstHostBytes> sends(ranks);
    std::vector<HostBytes> receives(ranks);
    if (turns[me] == turn) {
      leaving = result.folded;
      for (PieceReader piece(window_, {surveys_[me].last_opener, window_.pieces.size()}, partials,
                             result.folder.partial_bytes(), staging_, buffer_);
           !piece.done(); piece.advance()) {
        result.folder.fold(leaving.data(), piece);
      }
      sends[(me + 1) % ranks] = leaving;
    }
    if (turns[before] == turn) receives[before] = me == 0 ? for_next_round : result.folded;
    comm_.exchange(sends, receives);
  }
  return for_next_round;
}

void Groups::write(Result& result, ConstDeviceBytes partials, Range groups) {
  const Bytes row_bytes = result.folder.row_bytes();
  Start next{groups.begin, 0};
  result.appender.append(groups.size(), [&](HostBytes to) {
    // Threads take the groups from one start to the next.
    const Range batch{next.group, next.group + to.size() / row_bytes};
    const auto first = std::ranges::upper_bound(starts_, batch.begin, {}, &Start::group);
    const auto last = std::ranges::lower_bound(starts_, batch.end, {}, &Start::group);
    std::vector<Start> bounds{next};
    bounds.insert(bounds.end(), first, last);
    bounds.push_back({batch.end, last == starts_.end() ? window_.pieces.size() : last->piece});
    const Range parts{0, std::ssize(bounds) - 1};
    for_each_on_workers(
        staging_.threads(), std::min(workers_, parts.size()), parts, [&](Index worker, Index part) {
          const Range mine{bounds[part].group, bounds[part + 1].group};
          const PieceReader pieces(window_, {bounds[part].piece, bounds[part + 1].piece}, partials,
                                   result.folder.partial_bytes(), staging_, buffer_of(worker));
          const Index end =
              fill(result, pieces, mine, to.from((mine.begin - batch.begin) * row_bytes));
          if (mine.end == batch.end) next = {batch.end, end};
        });
  });
}

// Writes a row for each of `groups`, and returns the piece that follows them.
Index Groups::fill(Result& result, PieceReader piece, Range groups, HostBytes to) {
  GroupFolder folder = result.folder;
  Folded folded = result.folded;
  std::byte* row = to.data();
  for (Index number = groups.begin; number < groups.end; ++number, row += folder.row_bytes()) {
    const bool was_open = number == entering_.number;
    const Index first_row = was_open ? entering_.first_row : piece.row();
    if (!was_open && !piece.done() &&
        (range_key_ == nullptr || number_in_range(piece.key()) == number)) {
      folder.fold(folded.data(), piece);
      piece.advance();
    }
    for (; !piece.opens_group(); piece.advance()) folder.fold(folded.data(), piece);
    folder.finish(folded.data(), {first_row, piece.row()}, range_.begin + number, row);
  }
  const std::lock_guard lock(findings_mutex_);
  result.findings.add(folder.findings());
  return piece.index();
}

void Groups::finish(Index rows) {
  // The root ends the open group, and all ranks share the empty ones after it.
  window_ = {.rows = {rows, rows}};
  starts_.clear();
  entering_ = comm_.is_root() ? last_ : Open{after_all, rows};
  const Index written = std::max<Index>(last_.number, 0);
  for (Result& result : results_) {
    const Index rest = result.wanted.rows_for(count()) - written;
    write(result, {}, shifted(even_share(rest, comm_.size(), comm_.rank()), written));
    report(result, rows);
  }
}

void Groups::report(const Result& result, Index rows) {
  const std::string& path = result.wanted.dataset.path;
  GroupFolder::Findings findings = result.findings;
  comm_.all_reduce(bytes_of(findings).as<Word>(), Reduction::sum);
  if (findings.rows != rows) {
    fail_check(
        fmt::format("the groups of {} hold {} rows in place of {}", path, findings.rows, rows));
  }
  if (!result.folded.empty() && findings.pieces != pieces_) {
    fail_check(fmt::format("some rows were left out of {}, or taken twice", path));
  }
  if (!comm_.is_root()) return;
  if (findings.overflows > 0) {
    log_.warn(fmt::format(
        "some sums in {} are beyond 64 bits, and wrapped around. Store the column as floats to "
        "sum it.",
        path));
  }
  if (findings.missing_sums > 0) {
    log_.warn(fmt::format(
        "{} of the sums in {} take in a missing value. Integers have no NaN, so those hold that "
        "dataset's _FillValue or NaT.",
        findings.missing_sums, path));
  }
}

}  // namespace ladle::sort
