#include "sort/join/records.hpp"

#include <algorithm>

#include "sort/kernels/rowwise/links.hpp"
#include "sort/keys/check.hpp"
#include "sort/keys/with_size.hpp"
#include "sort/layers/layer.hpp"

namespace ladle::sort {

// For one row, in a thread's largest buffer.
Bytes Records::stretch_bytes(JoinKeys::Side side) const {
  return std::max(
      {join_.keys.row_bytes(side), format_.key_words * size_of<Word>, join_.brought_bytes()});
}

HostSpan<Word> Records::read_theirs(Range rows, HostSpan<Word> to) {
  const Index words = format_.words();
  Word* end = to.data();
  std::vector<std::uint8_t> matchable;
  std::vector<std::byte> values;
  for_each_stretch(rows, stretch_bytes(JoinKeys::theirs), [&](Range stretch) {
    Word* const first = end;
    std::fill_n(first, stretch.size() * words, 0);
    matchable.assign(stretch.size(), 1);
    join_.keys.read(JoinKeys::theirs, *join_.theirs, stretch, first, words, matchable, reads_);
    auto* place = reinterpret_cast<std::byte*>(first + format_.key_words + 1);
    for (const Join::Brought& column : join_.brought) {
      const Bytes width = column.row_bytes();
      if (width == 0) continue;
      values.resize(stretch.size() * width);
      join_.theirs->read_rows(column.their_column, stretch, values, reads_);
      copy_strided(place, words * size_of<Word>, values.data(), width, width, stretch.size());
      place += width;
    }
    for (Index i = 0; i < stretch.size(); ++i) {
      if (matchable[i] == 0) continue;
      Word* const record = first + i * words;
      Word* const answer = record + format_.key_words;
      answer[0] = format_.stamp(format_.hash(record), stretch.begin + i, answer);
      if (record != end) std::copy_n(record, words, end);
      end += words;
    }
  });
  theirs_read_ += (end - to.data()) / words;
  return to.first(end - to.data());
}

void Records::read_keys(Range rows, Keys& keys) const {
  keys.words.resize(rows.size() * format_.key_words);
  keys.matchable.assign(rows.size(), 1);
  keys.dropped.assign(rows.size(), 0);
  if (join_.guard) {
    const HostSpan<Index> guard = HostSpan<Word>(keys.words).as<Index>().first(rows.size());
    ours_.read_rows(*join_.guard, rows, guard.bytes(), reads_);
    for (Index i = 0; i < rows.size(); ++i) {
      keys.dropped[i] = guard[i] < 0;
      keys.matchable[i] = guard[i] >= 0;
    }
  }
  join_.keys.read(JoinKeys::ours, ours_, rows, keys.words.data(), format_.key_words, keys.matchable,
                  reads_);
}

HostSpan<Word> Records::read_ours(Range rows, HostSpan<Word> to) const {
  Word* end = to.data();
  Keys keys;
  for_each_stretch(rows, stretch_bytes(JoinKeys::ours), [&](Range stretch) {
    read_keys(stretch, keys);
    for (Index i = 0; i < stretch.size(); ++i) {
      if (keys.matchable[i] == 0) continue;
      for (Index word = 0; word < format_.key_words; ++word) {
        *end++ = keys.words[i * format_.key_words + word];
      }
    }
  });
  return to.first(end - to.data());
}

void Records::read_all_ours(Range rows, HostSpan<Word> to) const {
  Word* end = to.data();
  Keys keys;
  for_each_stretch(rows, stretch_bytes(JoinKeys::ours), [&](Range stretch) {
    read_keys(stretch, keys);
    end = std::copy(keys.words.begin(), keys.words.end(), end);
  });
}

void Records::read_sealed(Range rows, HostSpan<Word> to) const {
  const Index words = format_.key_words + 1;
  std::vector<std::uint8_t> matchable;
  for_each_stretch(rows, stretch_bytes(JoinKeys::ours), [&](Range stretch) {
    Word* key = &to[(stretch.begin - rows.begin) * words];
    matchable.assign(stretch.size(), 1);
    join_.keys.read(JoinKeys::ours, ours_, stretch, key, words, matchable, reads_);
    for (Index i = 0; i < stretch.size(); ++i, key += words) {
      key[words - 1] = seal_of(format_.hash(key), stretch.begin + i, matchable[i] != 0);
    }
  });
}

void Records::deliver(Range rows, const AnswerFor& answer_for) {
  Keys keys;
  std::vector<const Word*> answers;  // null where there is no match
  const auto deliver_stretch = [&](Range stretch) {
    read_keys(stretch, keys);
    answers.assign(stretch.size(), nullptr);
    Index unmatched = 0;
    for (Index i = 0; i < stretch.size(); ++i) {
      if (keys.matchable[i] != 0) {
        const Word hash = format_.hash(&keys.words[i * format_.key_words]);
        const Word* const answer = answer_for(stretch.begin + i, hash);
        if (!format_.is_sound(hash, answer)) fail_check("a join's answer is not that of its key");
        if (format_.row_of(answer[0]) >= 0) answers[i] = answer;
      }
      if (answers[i] == nullptr && keys.dropped[i] == 0 && unmatched++ == 0) {
        first_unmatched_.offer(stretch.begin + i);
      }
    }
    unmatched_ += unmatched;
    write_columns(stretch, answers);
  };
  for_each_stretch(rows, stretch_bytes(JoinKeys::ours), deliver_stretch, block_rows_);
}

void Records::write_columns(Range rows, const std::vector<const Word*>& answers) const {
  std::vector<std::byte> values;
  Bytes place = size_of<Word>;
  for (std::size_t index = 0; index < join_.brought.size(); ++index) {
    const Join::Brought& column = join_.brought[index];
    if (column.row_bytes() == 0) continue;
    values.resize(rows.size() * column.row_bytes());
    with_size(column.row_bytes(), [&](auto width) {
      for (Index i = 0; i < rows.size(); ++i) {
        const auto* const answer = reinterpret_cast<const std::byte*>(answers[i]);
        std::memcpy(&values[i * width], answer == nullptr ? column.fallback.data() : answer + place,
                    width);
      }
    });
    columns_[index].write(rows, values);
    place += column.row_bytes();
  }
  if (!join_.needs_row_column()) return;
  std::vector<Index> numbers(rows.size());
  for (Index i = 0; i < rows.size(); ++i) {
    numbers[i] = answers[i] == nullptr ? -1 : format_.row_of(answers[i][0]);
  }
  columns_.back().write(rows, HostSpan<Index>(numbers).bytes());
}

}  // namespace ladle::sort
