#include "sort/join/shuffle.hpp"

#include <algorithm>
#include <numeric>

namespace ladle::sort {
namespace {

// Pieces may be tiny, so a thread takes many at a time.
template <class Piece, class Visit>
void for_each_piece(ThreadPool& threads, const std::vector<Piece>& pieces, Visit visit) {
  const Index parts = std::min<Index>(std::ssize(pieces), 4 * Index{threads.size()});
  threads.for_each(parts, [&](Index part) {
    const Range mine = even_share(std::ssize(pieces), parts, part);
    for (Index i = mine.begin; i < mine.end; ++i) visit(pieces[i]);
  });
}

}  // namespace

Shuffle::Shuffle(const PartitionedRuns& runs, Index round, const LookupPlan& plan,
                 const LookupBuffers& buffers, JobContext& context)
    : runs_(runs),
      plan_(plan),
      buffers_(buffers),
      comm_(context.comm),
      threads_(context.threads),
      sent_starts_(plan.ranks + 1),
      received_starts_(plan.ranks + 1) {
  for (int rank = 0; rank < plan.ranks; ++rank)
    cursors_.emplace_back(runs, round * plan.ranks + rank);
}

bool Shuffle::advance() {
  if (!comm_.any(
          !std::all_of(cursors_.begin(), cursors_.end(), std::mem_fn(&PartitionCursor::at_end)))) {
    return false;
  }
  sent_.clear();
  own_.clear();
  std::vector<ConstHostBytes> sends;
  std::vector<HostBytes> receives;
  std::vector<Index> counts(plan_.ranks);
  for (int rank = 0; rank < plan_.ranks; ++rank) {
    const bool is_own = rank == comm_.rank();
    for (const Range items : cursors_[rank].take(plan_.batch_rows / plan_.ranks)) {
      (is_own ? own_ : sent_).push_back({items, (is_own ? 0 : sent_starts_[rank]) + counts[rank]});
      counts[rank] += items.size();
    }
    sent_starts_[rank + 1] = sent_starts_[rank] + counts[rank];
    sends.emplace_back(bytes_of(counts[rank]));
    receives.push_back(bytes_of(received_starts_[rank + 1]));
  }
  comm_.exchange(sends, receives);
  std::partial_sum(received_starts_.begin(), received_starts_.end(), received_starts_.begin());
  for (Piece& piece : own_) piece.place += received_starts_[comm_.rank()];

  const Index words = runs_.item_words();
  for_each_piece(threads_, sent_, [&](const Piece& piece) {
    runs_.read(piece.items, &buffers_.sent[piece.place * words]);
  });
  trade(buffers_.sent, sent_starts_, buffers_.received, received_starts_, words);
  return true;
}

void Shuffle::for_each_part(Range items,
                            const std::function<void(Range, std::optional<Index>)>& visit) const {
  const int me = comm_.rank();
  for (const Range others :
       {Range{0, received_starts_[me]}, Range{received_starts_[me + 1], count()}}) {
    if (const Range part = intersect(items, others); !part.empty()) visit(part, std::nullopt);
  }
  auto piece = std::ranges::partition_point(
      own_, [&](const Piece& one) { return one.place + one.items.size() <= items.begin; });
  for (; piece != own_.end() && piece->place < items.end; ++piece) {
    const Range part = intersect(items, {piece->place, piece->place + piece->items.size()});
    visit(part, piece->items.begin + part.begin - piece->place);
  }
}

void Shuffle::read(Range items, HostSpan<Word> to) const {
  const Index words = runs_.item_words();
  for_each_part(items, [&](Range part, std::optional<Index> stored) {
    Word* const place = &to[(part.begin - items.begin) * words];
    if (stored) return runs_.read({*stored, *stored + part.size()}, place);
    std::copy_n(&buffers_.received[part.begin * words], part.size() * words, place);
  });
}

void Shuffle::answer(const Spill& to, Range items, HostSpan<const Word> answers) const {
  const Index words = plan_.format.answer_words;
  for_each_part(items, [&](Range part, std::optional<Index> stored) {
    const auto given = answers.subspan((part.begin - items.begin) * words, part.size() * words);
    if (stored) return to.write(*stored * words * size_of<Word>, given.bytes());
    std::copy(given.begin(), given.end(), &answers_in(buffers_.received)[part.begin * words]);
  });
}

HostSpan<Word> Shuffle::answers_in(HostSpan<Word> box) const {
  return box.empty() ? box : box.from(plan_.batch_rows * plan_.format.key_words);
}

void Shuffle::return_answers(const Spill& to) {
  const Index words = plan_.format.answer_words;
  const HostSpan<Word> returned = answers_in(buffers_.sent);
  trade(answers_in(buffers_.received), received_starts_, returned, sent_starts_, words);
  for_each_piece(threads_, sent_, [&](const Piece& piece) {
    to.write(piece.items.begin * words * size_of<Word>,
             returned.subspan(piece.place * words, piece.items.size() * words).bytes());
  });
}

void Shuffle::trade(HostSpan<Word> from, const std::vector<Index>& from_starts, HostSpan<Word> to,
                    const std::vector<Index>& to_starts, Index words) {
  std::vector<ConstHostBytes> sends(plan_.ranks);
  std::vector<HostBytes> receives(plan_.ranks);
  for (int rank = 0; rank < plan_.ranks; ++rank) {
    if (rank == comm_.rank()) continue;
    sends[rank] = from.subspan({from_starts[rank] * words, from_starts[rank + 1] * words}).bytes();
    receives[rank] = to.subspan({to_starts[rank] * words, to_starts[rank + 1] * words}).bytes();
  }
  comm_.exchange(sends, receives);
}

}  // namespace ladle::sort
