#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/for_each.h>
#include <thrust/gather.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/tabulate.h>
#include <thrust/transform.h>
#include <thrust/transform_reduce.h>

#include "sort/kernels/cuda/encode.cuh"
#include "sort/kernels/cuda/thrust.cuh"
#include "sort/kernels/cuda/word_sort.hpp"
#include "sort/keys/digest.hpp"

namespace ladle::sort::cuda {
namespace {

using Temporaries = Arena<Space::device>;

// Where each unit of a gathered column comes from.
struct SourceUnit {
  const Row* rows;
  Index units;  // in a row

  __host__ __device__ Index operator()(Index i) const {
    return units == 1 ? rows[i] : rows[i / units] * units + i % units;
  }
};

template <class Unit>
bool gather_as(ConstDeviceBytes from, Bytes row_bytes, DeviceSpan<const Row> rows, DeviceBytes to,
               cudaStream_t stream) {
  if (row_bytes % size_of<Unit> != 0) return false;
  const Index units = row_bytes / size_of<Unit>;
  const auto map = thrust::make_transform_iterator(counting(), SourceUnit{rows.data(), units});
  thrust::gather(on(stream), map, map + rows.size() * units, from.as<Unit>().data(),
                 to.as<Unit>().data());
  return true;
}

struct Digest {
  const std::byte* column = nullptr;
  Bytes row_bytes = 0;
  const std::uint32_t* so_far = nullptr;

  __host__ __device__ Word operator()(Index row) const {
    return digest_value(so_far == nullptr ? 0 : so_far[row], column + row * row_bytes, row_bytes);
  }
};

Digest digest_of(const DigestStep& step) {
  return {step.column.data(), step.row_bytes, step.first ? nullptr : step.digests.data()};
}

Word sum(const Digest& digest, Index rows, Temporaries& temporaries, cudaStream_t stream) {
  return thrust::transform_reduce(on(stream, temporaries), counting(), counting() + rows, digest,
                                  Word{0}, std::plus<Word>());
}

// Words compare as their parts do, in turn.
struct CompareNeighbours {
  KeyPart part;
  bool first;
  std::uint8_t* tied;
  Word* disorders;

  __device__ void operator()(Index row) const {
    if (!first && tied[row] == 0) return;
    const Word code = part.of(row);
    const Word before = row == 0 ? 0 : part.of(row - 1);
    tied[row] = row > 0 && code == before;
    if (code < before) atomicAdd(reinterpret_cast<unsigned long long*>(disorders), 1);
  }
};

struct PieceAt {
  const std::uint8_t* tied;

  __host__ __device__ Piece operator()(Index row) const { return {Row(row), tied[row] == 0}; }
};

struct StartsPiece {
  Index window_begin;

  __host__ __device__ bool operator()(Piece piece) const {
    return starts_piece(piece.first_row, window_begin, !piece.opens_group);
  }
};

Index select_pieces(DeviceSpan<const std::uint8_t> tied, Index window_begin, Piece* pieces,
                    Temporaries& temporaries, cudaStream_t stream) {
  const auto rows = thrust::make_transform_iterator(counting(), PieceAt{tied.data()});
  return thrust::copy_if(on(stream, temporaries), rows, rows + tied.size(), pieces,
                         StartsPiece{window_begin}) -
         pieces;
}

// Bare keys, from their sorted words. Both zeros share one code, and all NaNs another, the last.
template <class W>
class Decoder {
 public:
  Decoder(const KeyPart& key, Index rows, Temporaries& temporaries)
      : key_(key),
        rows_(rows),
        codes_(temporaries.take<W>(3).data()),
        bounds_(temporaries.take<Index>(3).data()),
        temporaries_(temporaries) {}

  void run(const W* words, W* values, cudaStream_t stream) {
    const auto zero = static_cast<W>(encode_value(0, key_.type, key_.descending));
    const std::array<W, 3> codes{zero, zero + 1, ~W{0}};
    std::vector<Index> bounds(3, rows_);
    if (key_.type.kind == ValueType::Kind::floating) {
      copy(codes_, codes.data(), 3, stream);
      thrust::lower_bound(on(stream), words, words + rows_, codes_, codes_ + 3, bounds_);
      bounds = fetch(bounds_, 3, stream);
    }
    thrust::transform(on(stream), words, words + rows_, values, Decode{key_});
    if (bounds[0] < bounds[1]) copy_ties(zero, values + bounds[0], stream);
    if (bounds[2] < rows_) copy_ties(~W{0}, values + bounds[2], stream);
  }

  // The unsorted values that have `code`, in their order.
  void copy_ties(W code, W* to, cudaStream_t stream) {
    const auto* const unsorted = reinterpret_cast<const W*>(key_.first_value);
    const Bytes mark = temporaries_.used();
    thrust::copy_if(on(stream, temporaries_), unsorted, unsorted + rows_, to, HasCode{key_, code});
    temporaries_.rewind(mark);
  }

  struct Decode {
    KeyPart key;

    __host__ __device__ W operator()(W word) const {
      return W(decode_value(word, {key.type.kind, sizeof(W)}, key.descending));
    }
  };

  struct HasCode {
    KeyPart key;
    W code;

    __host__ __device__ bool operator()(W bits) const {
      return encode_value(bits, {ValueType::Kind::floating, sizeof(W)}, key.descending) == code;
    }
  };

 private:
  KeyPart key_;
  Index rows_;
  W* codes_;
  Index* bounds_;
  Temporaries& temporaries_;
};

// Calls `use` with a word of that size.
template <class Use>
void with_word(Bytes word_bytes, Use use) {
  word_bytes == 4 ? use(std::uint32_t{}) : use(Word{});
}

class CudaKernels : public Kernels {
 public:
  CudaKernels(const DeviceInfo& device, const Tuning& tuning) : sorter_(device, tuning) {}

  Bytes workspace_bytes(Index rows, int word_bytes, bool with_order) const override {
    const auto summing = [&](Temporaries& sizing) { sum({}, rows, sizing, nullptr); };
    const auto selecting = [&](Temporaries& sizing) {
      select_pieces({nullptr, rows}, 0, nullptr, sizing, nullptr);
    };
    const auto decoding = [&](Temporaries& sizing) {
      with_word(word_bytes, [&](auto word) {
        Decoder<decltype(word)>({}, rows, sizing).copy_ties(0, nullptr, nullptr);
      });
    };
    return std::max({sorter_.workspace_bytes(rows, word_bytes, with_order),
                     temporary_bytes(summing), temporary_bytes(selecting),
                     temporary_bytes(decoding)});
  }

  Index tile_rows() const override { return sorter_.tile_rows(); }

  void encode(Policy& policy, const WordLayout& layout, DeviceSpan<const Row> rows,
              DeviceBytes words) const override {
    with_word(layout.word_bytes, [&](auto word) {
      encode_words(layout, rows.empty() ? nullptr : rows.data(), words.as<decltype(word)>(),
                   native(policy.stream()));
    });
  }

  DeviceBytes sort(Policy& policy, const WordBuffers& buffers) const override {
    return sorter_.sort(buffers, policy.temporaries(), native(policy.stream()));
  }

  DeviceBytes encode_and_sort(Policy& policy, const WordLayout& layout,
                              const WordBuffers& buffers) const override {
    if (!are_own_words(layout)) return Kernels::encode_and_sort(policy, layout, buffers);
    return sorter_.sort(buffers, policy.temporaries(), native(policy.stream()),
                        layout.parts[0].first_value);
  }

  void decode(Policy& policy, const KeyPart& key, ConstDeviceBytes words,
              DeviceBytes values) const override {
    with_word(key.type.size, [&](auto word) {
      using W = decltype(word);
      Decoder<W>(key, words.as<W>().size(), policy.temporaries())
          .run(words.as<W>().data(), values.as<W>().data(), native(policy.stream()));
    });
  }

  void gather(Policy& policy, ConstDeviceBytes from, Bytes row_bytes, DeviceSpan<const Row> rows,
              DeviceBytes to) const override {
    for (const auto widest_first : {gather_as<uint4>, gather_as<std::uint64_t>,
                                    gather_as<std::uint32_t>, gather_as<std::uint8_t>}) {
      if (widest_first(from, row_bytes, rows, to, native(policy.stream()))) return;
    }
  }

  void digest(Policy& policy, const DigestStep& step) const override {
    std::uint32_t* const digests = step.digests.data();
    thrust::tabulate(on(native(policy.stream())), digests,
                     digests + step.column.size() / step.row_bytes, digest_of(step));
  }

  Word sum_digests(Policy& policy, const DigestStep& step) const override {
    return sum(digest_of(step), step.column.size() / step.row_bytes, policy.temporaries(),
               native(policy.stream()));
  }

  void compare_neighbours(Policy& policy, const WordLayout& layout, bool first_word,
                          DeviceSpan<std::uint8_t> tied,
                          DeviceSpan<Word> disorders) const override {
    for (int part = 0; part < layout.part_count; ++part) {
      thrust::for_each_n(on(native(policy.stream())), counting(), tied.size(),
                         CompareNeighbours{layout.parts[part], first_word && part == 0, tied.data(),
                                           disorders.data()});
    }
  }

  Index find_pieces(Policy& policy, DeviceSpan<const std::uint8_t> tied, Index window_begin,
                    DeviceSpan<Piece> pieces) const override {
    return select_pieces(tied, window_begin, pieces.data(), policy.temporaries(),
                         native(policy.stream()));
  }

  // Not thrust::reduce_by_key, whose sums of floats may round differently from run to run.
  void reduce_pieces(Policy& policy, const PieceReducer& reducer) const override {
    thrust::for_each_n(on(native(policy.stream())), counting(),
                       reducer.piece_count * reducer.aggregate.count, reducer);
  }

 private:
  WordSorter sorter_;
};

}  // namespace

std::unique_ptr<Kernels> make_kernels(const DeviceInfo& device, const Tuning& tuning) {
  return std::make_unique<CudaKernels>(device, tuning);
}

}  // namespace ladle::sort::cuda
