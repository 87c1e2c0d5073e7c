#pragma once

// The hash table of a join by value, with linear probing, and the loops that fill and search it.

#include <cstring>

#include "sort/kernels/rowwise/atomics.hpp"
#include "sort/keys/digest.hpp"

namespace ladle::sort {

// A row of the other table travels as a record of words: its key, and then its answer. An answer is
// a stamp and the columns that are brought. The stamp holds the row's number and a hash of the
// whole record, so whoever gets an answer can confirm that it is intact, and is the one for their
// key.
struct RecordFormat {
  Index key_words = 1;
  Index answer_words = 1;
  int hash_bits = 32;  // the stamp's lowest
  Index partitions = 1;

  LADLE_HOST_DEVICE Index words() const { return key_words + answer_words; }

  LADLE_HOST_DEVICE Word hash(const Word* key) const {
    Word hash = 0;
    for (Index i = 0; i < key_words; ++i) hash = scramble(hash ^ key[i]);
    return hash;
  }
  LADLE_HOST_DEVICE Index partition_of(Word key_hash) const {
    return static_cast<Index>((key_hash >> 32) * static_cast<Word>(partitions) >> 32);
  }

  // Row -1 says that no row has the key. That is all that a stamp of 0 can say, too.
  LADLE_HOST_DEVICE Index row_of(Word stamp) const {
    return static_cast<Index>(stamp >> hash_bits) - 1;
  }
  LADLE_HOST_DEVICE Word stamp(Word key_hash, Index row, const Word* answer) const {
    const Word numbered = static_cast<Word>(row + 1) << hash_bits;
    Word seal = scramble(key_hash ^ numbered);
    for (Index i = 1; i < answer_words && row >= 0; ++i) seal = scramble(seal ^ answer[i]);
    return numbered | seal >> (64 - hash_bits);
  }
  LADLE_HOST_DEVICE bool is_sound(Word key_hash, const Word* answer) const {
    return answer[0] == stamp(key_hash, row_of(answer[0]), answer);
  }

  LADLE_HOST_DEVICE bool same_key(const Word* a, const Word* b) const {
    for (Index i = 0; i < key_words; ++i) {
      if (a[i] != b[i]) return false;
    }
    return true;
  }
};

// A GPU copies a byte at a time unless it is told that it may take more.
LADLE_HOST_DEVICE inline void copy_row(std::byte* to, const std::byte* from, Bytes size) {
#ifdef __CUDA_ARCH__
  const auto places = reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from);
  if ((places | size) % 8 == 0) {
    for (Index i = 0; i < size / 8; ++i)
      reinterpret_cast<Word*>(to)[i] = reinterpret_cast<const Word*>(from)[i];
    return;
  }
#endif
  std::memcpy(to, from, size);
}

// The records of one partition, each key's first. It starts zeroed.
struct HashTable {
  RecordFormat format;
  Index partition = 0;
  Index slots = 0;
  Word* records = nullptr;
  std::uint32_t* claims = nullptr;  // 1 more than the item of a batch that is about to go there

  LADLE_HOST_DEVICE Word* record(Index slot) const { return records + slot * format.words(); }
  LADLE_HOST_DEVICE Index row_of(const Word* a_record) const {
    return format.row_of(a_record[format.key_words]);
  }
  LADLE_HOST_DEVICE Index home_of(Word hash) const {
    return static_cast<Index>((hash & 0xffff'ffff) * static_cast<Word>(slots) >> 32);
  }
  LADLE_HOST_DEVICE Index after(Index slot) const { return slot + 1 == slots ? 0 : slot + 1; }

  LADLE_HOST_DEVICE const Word* find(const Word* key, Word hash) const {
    Index slot = home_of(hash);
    for (Index tried = 0; tried < slots && row_of(record(slot)) >= 0; ++tried) {
      if (format.same_key(record(slot), key)) return record(slot);
      slot = after(slot);
    }
    return nullptr;
  }
};

// A batch of records goes in by two loops, so that no record is read while it is written.
struct Batch {
  static constexpr std::uint32_t nowhere = 0xffff'ffff;

  const Word* records = nullptr;
  std::uint32_t* slots = nullptr;  // that each has claimed, if only for a time
};

// True for a sound record that has a slot, or whose key an earlier row holds.
struct ClaimSlot {
  HashTable table;
  Batch batch;
  Least* repeated = nullptr;  // of the rows whose key an earlier row has
  Least* homeless = nullptr;  // of those that found the table full

  LADLE_HOST_DEVICE bool operator()(Index item) const {
    const RecordFormat& format = table.format;
    const Word* const mine = batch.records + item * format.words();
    const Word hash = format.hash(mine);
    batch.slots[item] = Batch::nowhere;
    if (table.row_of(mine) < 0 || !format.is_sound(hash, mine + format.key_words) ||
        format.partition_of(hash) != table.partition) {
      return false;
    }
    Index slot = table.home_of(hash);
    for (Index tried = 0; tried < table.slots; ++tried, slot = table.after(slot)) {
      if (ends_at(slot, item, mine)) return true;
    }
    homeless->offer(table.row_of(mine));
    return false;
  }

 private:
  // False if the slot is another key's.
  LADLE_HOST_DEVICE bool ends_at(Index slot, Index item, const Word* mine) const {
    const Word* rival = table.record(slot);
    for (std::uint32_t expected = 0;;) {
      if (const Index theirs = table.row_of(rival); theirs >= 0) {
        if (!table.format.same_key(rival, mine)) return false;
        const Index row = table.row_of(mine);
        repeated->offer(row > theirs ? row : theirs);
        if (theirs < row) return true;
      }
      const std::uint32_t held =
          compare_and_swap(table.claims + slot, expected, static_cast<std::uint32_t>(item + 1));
      if (held == expected) break;
      expected = held;
      rival = batch.records + (held - 1) * table.format.words();
    }
    batch.slots[item] = static_cast<std::uint32_t>(slot);
    return true;
  }
};

// True for a record that fills an empty slot.
struct FillSlot {
  HashTable table;
  Batch batch;

  LADLE_HOST_DEVICE bool operator()(Index item) const {
    const std::uint32_t slot = batch.slots[item];
    const auto claim = static_cast<std::uint32_t>(item + 1);
    if (slot == Batch::nowhere || compare_and_swap(table.claims + slot, claim, 0) != claim) {
      return false;
    }
    Word* const to = table.record(slot);
    const bool was_empty = table.row_of(to) < 0;
    const Index words = table.format.words();
    for (Index i = 0; i < words; ++i) to[i] = batch.records[item * words + i];
    return was_empty;
  }
};

// A key of another partition gets an answer that is not sound.
struct AnswerKey {
  HashTable table;
  const Word* keys = nullptr;
  Word* answers = nullptr;

  LADLE_HOST_DEVICE bool operator()(Index item) const {
    const RecordFormat& format = table.format;
    const Word* const key = keys + item * format.key_words;
    Word* const answer = answers + item * format.answer_words;
    const Word hash = format.hash(key);
    const Word* const found = table.find(key, hash);
    for (Index i = 0; i < format.answer_words; ++i) {
      answer[i] = found == nullptr ? 0 : found[format.key_words + i];
    }
    if (found == nullptr) {
      answer[0] = format.stamp(hash, -1, answer) ^ (format.partition_of(hash) != table.partition);
    }
    return false;
  }
};

// True for a slot whose record is sound, and is found by its key.
struct AuditSlot {
  HashTable table;

  LADLE_HOST_DEVICE bool operator()(Index slot) const {
    const Word* const record = table.record(slot);
    if (table.row_of(record) < 0) return false;
    const Word hash = table.format.hash(record);
    return table.format.is_sound(hash, record + table.format.key_words) &&
           table.find(record, hash) == record;
  }
};

}  // namespace ladle::sort
