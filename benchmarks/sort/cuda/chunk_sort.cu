// Times the chunk sort beside CUB's radix sort, and the encoding of keys beside a device copy and
// Thrust. Prints one JSON line a case. Usage: ladle_bench_sort [TILE_THREADS
// [LEAST_PARTITIONED_ROWS]]

#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <iostream>

#include <thrust/equal.h>
#include <thrust/tabulate.h>
#include <thrust/transform.h>
#include "benchmarks/sort/cuda/timing.hpp"
#include "sort/kernels/cuda/launch.cuh"
#include "sort/kernels/cuda/thrust.cuh"
#include "sort/kernels/kernels.hpp"
#include "sort/keys/digest.hpp"
#include "sort/keys/keys.hpp"

namespace ladle::sort::cuda {
namespace {

enum class Keys { uniform, normal, zipf, few, presorted };

template <class W>
struct Draw {
  Keys keys;
  Index count;

  __device__ W operator()(Index i) const {
    const Word random = scramble(i);
    const double uniform = ((random >> 11) + 0.5) * 0x1p-53;
    switch (keys) {
      case Keys::normal:
        return encode_value(__double_as_longlong(normcdfinv(uniform)), {ValueType::Kind::floating},
                            false);
      case Keys::zipf:  // with the exponent 1.2
        return W(fmin(pow(uniform, -5.0), 0x1p63));
      case Keys::few:
        return W(scramble(random % 100));
      case Keys::presorted:
        return W(i * (~W{0} / count) + random % (~W{0} / count));
      default:
        return W(random);
    }
  }
};

template <class T, class Function>
void tabulate(T* out, Index count, cudaStream_t stream, Function function) {
  thrust::tabulate(on(stream), out, out + count, function);
}

template <class T>
void require_equal(const T* ours, const T* theirs, Index count, cudaStream_t stream) {
  if (!thrust::equal(on(stream), ours, ours + count, theirs))
    fail("Ladle's result differs from its peer's");
}

struct Encode {
  WordLayout layout;

  __host__ __device__ Word operator()(Index row) const { return layout.of(row); }
};

struct Bench {
  const Kernels& kernels;
  DeviceBytes memory;
  Stream& stream;
};

template <class W>
void sort_case(const Bench& bench, const char* name, Keys keys, int log_count, bool with_order) {
  const int count = 1 << log_count;
  const Index ordered = with_order ? count : 0;
  const cudaStream_t stream = native(bench.stream);
  Arena memory(bench.memory);
  const WordBuffers ours{sizeof(W), memory.take<W>(count).bytes(), memory.take<W>(count).bytes(),
                         memory.take<Row>(ordered), memory.take<Row>(ordered)};
  Policy policy(bench.stream,
                memory.take(bench.kernels.workspace_bytes(count, sizeof(W), with_order)));
  cub::DoubleBuffer<W> words(memory.take<W>(count).data(), memory.take<W>(count).data());
  cub::DoubleBuffer<Row> rows(memory.take<Row>(ordered).data(), memory.take<Row>(ordered).data());
  const DeviceBytes space = memory.take(GiB);

  DeviceBytes sorted;
  const double our_seconds = seconds(
      bench.stream,
      [&] {
        tabulate(ours.words.as<W>().data(), count, stream, Draw<W>{keys, count});
      },
      [&] { sorted = bench.kernels.sort(policy, ours); });
  // CUB's time leaves out numbering the rows; Ladle's includes it.
  const double cub_seconds = seconds(
      bench.stream,
      [&] {
        tabulate(words.Current(), count, stream, Draw<W>{keys, count});
        tabulate(rows.Current(), ordered, stream, Draw<Row>{Keys::presorted, ~Row{0}});
      },
      [&] {
        std::size_t bytes = space.size();
        check(with_order ? cub::DeviceRadixSort::SortPairs(space.data(), bytes, words, rows, count,
                                                           0, 8 * sizeof(W), stream)
                         : cub::DeviceRadixSort::SortKeys(space.data(), bytes, words, count, 0,
                                                          8 * sizeof(W), stream),
              "sorting");
      });

  if (with_order) {
    require_equal(ours.order.data(), rows.Current(), count, stream);
  } else {
    require_equal(sorted.as<W>().data(), words.Current(), count, stream);
  }
  print(fmt::format("Chunk sort, 2^{} {}{}", log_count, name, with_order ? ", with an index" : ""),
        with_order ? "CUB pairs" : "CUB radix sort", our_seconds, cub_seconds);
}

// An int16, a float32 and a uint16 make one word: as many bytes are read and written as by the
// copy.
void encode_case(const Bench& bench) {
  constexpr Index count = 1 << 28;
  using Kind = ElementType::Kind;
  Arena memory(bench.memory);
  const auto columns = memory.take<Word>(count);
  const auto words = memory.take<Word>(count);
  tabulate(columns.data(), count, native(bench.stream), Draw<Word>{Keys::uniform, count});
  const std::byte* const first = columns.bytes().data();
  const WordLayout layout = word_layouts({{0, 0, 2, {Kind::signed_integer, 2}},
                                          {1, 0, 4, {Kind::floating, 4}, true},
                                          {2, 0, 2, {Kind::unsigned_integer, 2}}},
                                         {first, first + 2 * count, first + 6 * count})[0];
  const double copy = seconds(
      bench.stream, [] {}, [&] { bench.stream.copy(words, columns); });
  Policy policy(bench.stream, {});
  const double encode = seconds(
      bench.stream, [] {}, [&] { bench.kernels.encode(policy, layout, {}, words.bytes()); });
  const auto expected = memory.take<Word>(count);
  const double transform = seconds(
      bench.stream, [] {},
      [&] {
        thrust::transform(on(native(bench.stream)), counting(), counting() + count, expected.data(),
                          Encode{layout});
      });
  require_equal(words.data(), expected.data(), count, native(bench.stream));
  print("Encoding three key columns, 2^28 rows", "device copy", encode, copy);
  print("Encoding the same keys", "thrust::transform", encode, transform);
}

void run_cases(int argc, char** argv) {
  const auto device = make_cuda_device(0);
  const auto block = device->allocate(40 * GiB);
  const auto stream = device->make_stream();
  Tuning tuning;
  if (argc > 1) tuning.tile_threads = std::stoll(argv[1]);
  if (argc > 2) tuning.least_partitioned_rows = std::stoll(argv[2]);
  const auto kernels = sort::make_kernels(*device, tuning);
  const Bench bench{*kernels, block.span, *stream};
  sort_case<Word>(bench, "uniform u64", Keys::uniform, 28, false);
  sort_case<Word>(bench, "uniform u64", Keys::uniform, 28, true);
  sort_case<std::uint32_t>(bench, "uniform u32", Keys::uniform, 28, false);
  sort_case<Word>(bench, "normal doubles", Keys::normal, 28, false);
  sort_case<Word>(bench, "Zipf u64", Keys::zipf, 28, false);
  sort_case<Word>(bench, "Zipf u64", Keys::zipf, 28, true);
  sort_case<Word>(bench, "u64 of 100 values", Keys::few, 28, false);
  sort_case<Word>(bench, "u64 of 100 values", Keys::few, 28, true);
  sort_case<Word>(bench, "presorted u64", Keys::presorted, 28, false);
  sort_case<Word>(bench, "uniform u64", Keys::uniform, 24, false);
  sort_case<Word>(bench, "uniform u64", Keys::uniform, 30, false);
  encode_case(bench);
}

}  // namespace
}  // namespace ladle::sort::cuda

int main(int argc, char** argv) try {
  ladle::sort::cuda::run_cases(argc, argv);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
