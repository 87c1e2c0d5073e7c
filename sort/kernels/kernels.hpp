#pragma once

#include <memory>

#include "framework/device/device.hpp"
#include "framework/job/profile.hpp"
#include "framework/memory/arena.hpp"
#include "sort/keys/aggregate.hpp"
#include "sort/keys/key_code.hpp"

namespace ladle::sort {

using Row = std::uint32_t;  // within a chunk
inline constexpr Index most_chunk_rows = Index{1} << 30;

// The launch sizes and routes that calibration chooses.
struct Tuning {
  static constexpr Index never = most_chunk_rows + 1;

  Index tile_threads = 512;
  Index least_tiled_rows = Index{1} << 21;        // below this, a plain radix sort is as fast
  Index least_partitioned_rows = Index{1} << 24;  // below this, radix passes make the buckets

  static Tuning from(const Profile& profile);
  void store(Profile& profile) const;
};

// What a sort of words works in. It has no order if nothing follows the words.
struct WordBuffers {
  int word_bytes = sizeof(Word);
  DeviceBytes words;
  DeviceBytes spare_words;
  DeviceSpan<Row> order;
  DeviceSpan<Row> spare_order;
  Index rows() const { return words.size() / word_bytes; }
};

// Whether the keys, as they lie, are the words that they would be encoded into.
inline bool are_own_words(const WordLayout& layout) {
  const KeyPart& key = layout.parts[0];
  return layout.part_count == 1 && key.type.kind == ValueType::Kind::unsigned_integer &&
         !key.descending && key.shift == 0 && key.type.size == layout.word_bytes &&
         key.stride == layout.word_bytes;
}

// Where a call runs, as in Thrust: its stream, and the memory for its temporaries.
class Policy {
 public:
  Policy(Stream& stream, DeviceBytes workspace) : stream_(stream), arena_(workspace) {}

  Stream& stream() const { return stream_; }

  // The whole workspace, for a new call. The stream keeps it behind the calls before.
  Arena<Space::device>& temporaries() {
    arena_.rewind(0);
    return arena_;
  }
  Bytes peak() const { return arena_.peak(); }

 private:
  Stream& stream_;
  Arena<Space::device> arena_;
};

// One column's step in the checksum of whole rows.
struct DigestStep {
  ConstDeviceBytes column;
  Bytes row_bytes = 0;
  DeviceSpan<std::uint32_t> digests;  // of the columns so far, one a row
  bool first = false;                 // there are none so far
};

// What each back end does for a sort. Calls are queued; those that return a number wait for it.
class Kernels {
 public:
  virtual ~Kernels() = default;

  // The libraries' own word on the temporaries of any call here, on up to `rows` rows.
  virtual Bytes workspace_bytes(Index rows, int word_bytes, bool with_order) const = 0;
  virtual Index tile_rows() const = 0;

  // words[i] = layout.of(rows[i]), or layout.of(i) if `rows` is empty.
  virtual void encode(Policy& policy, const WordLayout& layout, DeviceSpan<const Row> rows,
                      DeviceBytes words) const = 0;

  // Without an order, returns the one of the two buffers of words that holds them sorted.
  // With one, makes it their stable order, and the words are lost. It may wait for the stream.
  virtual DeviceBytes sort(Policy& policy, const WordBuffers& buffers) const = 0;

  // Both of those. A back end may do without the encoding where the keys are their own words.
  virtual DeviceBytes encode_and_sort(Policy& policy, const WordLayout& layout,
                                      const WordBuffers& buffers) const {
    encode(policy, layout, {}, buffers.words);
    return sort(policy, buffers);
  }

  // Turns the sorted words of `key`, which fills a word, back into values; in place if need be.
  // Zeros and NaNs, whose bits the words lose, are copied from the unsorted values.
  virtual void decode(Policy& policy, const KeyPart& key, ConstDeviceBytes words,
                      DeviceBytes values) const = 0;

  // to[i] = from[rows[i]]
  virtual void gather(Policy& policy, ConstDeviceBytes from, Bytes row_bytes,
                      DeviceSpan<const Row> rows, DeviceBytes to) const = 0;

  // Folds a column into the rows' digests. For the last column, their sum is all that is wanted.
  virtual void digest(Policy& policy, const DigestStep& step) const = 0;
  virtual Word sum_digests(Policy& policy, const DigestStep& step) const = 0;

  // Compares one word of each row with the row before, where the earlier words were tied, and
  // updates `tied`. Adds the rows that are less than their predecessor to `disorders`.
  virtual void compare_neighbours(Policy& policy, const WordLayout& layout, bool first_word,
                                  DeviceSpan<std::uint8_t> tied,
                                  DeviceSpan<Word> disorders) const = 0;

  // Lists a window's pieces of groups, and returns how many there are.
  virtual Index find_pieces(Policy& policy, DeviceSpan<const std::uint8_t> tied, Index window_begin,
                            DeviceSpan<Piece> pieces) const = 0;
  virtual void reduce_pieces(Policy& policy, const PieceReducer& reducer) const = 0;
};

std::unique_ptr<Kernels> make_kernels(const Device& device, const Tuning& tuning);

namespace cpu {
std::unique_ptr<Kernels> make_kernels(const DeviceInfo& device);
}
namespace cuda {
std::unique_ptr<Kernels> make_kernels(const DeviceInfo& device, const Tuning& tuning);
}

}  // namespace ladle::sort
