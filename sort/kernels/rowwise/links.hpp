// Where a join's hash table stays on the device, each of our rows gets a link to its record there.
// A link holds the slot, and a tag that ties it to its row and to the record's key.
#pragma once

#include "sort/kernels/rowwise/hash_table.hpp"

namespace ladle::sort {

inline constexpr Word link_slot_mask = 0xffff'ffff;  // 1 more than the slot; 0 for no match

LADLE_HOST_DEVICE constexpr Word tag_of(Word key_hash, Index row) {
  return scramble(key_hash ^ static_cast<Word>(row));
}

// The host puts this after each key, so that the device can tell that it is still that row's.
LADLE_HOST_DEVICE constexpr Word seal_of(Word key_hash, Index row, bool is_matchable) {
  return is_matchable ? tag_of(key_hash, row) : ~tag_of(key_hash, row);
}

// True for a row with no match.
struct LinkRow {
  HashTable table;
  const Word* sealed_keys = nullptr;
  Index first_row = 0;
  Word* links = nullptr;
  Least* unmatched = nullptr;
  Least* unsealed = nullptr;

  LADLE_HOST_DEVICE bool operator()(Index item) const {
    const RecordFormat& format = table.format;
    const Index row = first_row + item;
    const Word* const key = sealed_keys + item * (format.key_words + 1);
    const Word hash = format.hash(key);
    const bool is_matchable = key[format.key_words] == seal_of(hash, row, true);
    if (key[format.key_words] != seal_of(hash, row, is_matchable)) unsealed->offer(row);
    const Word* const found = is_matchable ? table.find(key, hash) : nullptr;
    if (found == nullptr) {
      links[item] = tag_of(0, row) & ~link_slot_mask;
      unmatched->offer(row);
    } else {
      const auto slot = static_cast<Word>((found - table.records) / format.words());
      links[item] = (tag_of(hash, row) & ~link_slot_mask) | (slot + 1);
    }
    return found == nullptr;
  }
};

// Makes one column of the joined table. True for a link or a record that has changed.
struct FollowLink {
  HashTable table;
  const Word* links = nullptr;
  Index first_row = 0;
  const Word* fallback = nullptr;  // the answer for no match
  Bytes offset = 0;                // in an answer; 0, the stamp's, gives their rows' numbers
  Bytes row_bytes = 0;
  std::byte* to = nullptr;

  LADLE_HOST_DEVICE bool operator()(Index item) const {
    const RecordFormat& format = table.format;
    const auto slot = static_cast<Index>(links[item] & link_slot_mask) - 1;
    if (slot >= table.slots) return true;
    const Word* const answer = slot < 0 ? fallback : table.record(slot) + format.key_words;
    const Word hash = slot < 0 ? 0 : format.hash(table.record(slot));
    const Index number = format.row_of(answer[0]);
    const auto* const value = offset == 0 ? reinterpret_cast<const std::byte*>(&number)
                                          : reinterpret_cast<const std::byte*>(answer) + offset;
    copy_row(to + item * row_bytes, value, row_bytes);
    return (links[item] ^ tag_of(hash, first_row + item)) > link_slot_mask ||
           (slot >= 0 && !format.is_sound(hash, answer));
  }
};

}  // namespace ladle::sort
