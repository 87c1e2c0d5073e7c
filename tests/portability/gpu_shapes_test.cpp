// Launch sizes, held against the limits in NVIDIA's tables of compute capabilities.

#include "sort/kernels/gpu_shapes.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <string>
#include <vector>

#include "solvers/batch/team.hpp"
#include "solvers/batch/team_shape.hpp"
#include "solvers/batch/work.hpp"
#include "solvers/kernels/kernels.hpp"
#include "solvers/kernels/leaf_shape.hpp"

namespace ladle {
namespace {

using solvers::LeafShape;
using solvers::LeafShapes;
using solvers::ScalarType;
using solvers::batch::TeamShape;

DeviceInfo gpu(const char* name, Bytes shared_kib, int multiprocessors) {
  return {.backend = Backend::cuda,
          .name = name,
          .shared_memory = shared_kib * KiB,
          .multiprocessors = multiprocessors};
}

DeviceInfo t4() { return gpu("T4", 64, 40); }
DeviceInfo h100() { return gpu("H100", 227, 132); }

std::vector<DeviceInfo> gpus() {
  return {gpu("V100", 96, 80),         t4(),
          gpu("A100", 163, 108),       gpu("A100 MIG 1g", 163, 14),
          gpu("L40S", 99, 142),        h100(),
          gpu("H100 MIG 1g", 227, 16), gpu("B200", 227, 148),
          gpu("RTX 5090", 99, 170),    gpu("one multiprocessor", 64, 1)};
}

constexpr ScalarType scalar_types[] = {{false, false}, {false, true}, {true, false}, {true, true}};

Bytes number_bytes(ScalarType type) { return (type.single ? 4 : 8) * (type.complex ? 2 : 1); }

TEST(SortShapes, TilesAreAsLargeAsAskedForOrAsFit) {
  // A thread has ten words and their rows, and sixteen bins.
  const auto fits = [](Index threads, const DeviceInfo& device) {
    return threads * (10 * (8 + 4) + 16 * 2) + KiB <= device.shared_memory;
  };
  for (const DeviceInfo& device : gpus()) {
    for (const Index asked : {-1, 0, 1, 64, 100, 256, 512, 1024, 4096}) {
      SCOPED_TRACE(device.name + ", " + std::to_string(asked));
      const Index threads = sort::fit_to_gpu({.tile_threads = asked}, device).tile_threads;
      EXPECT_TRUE(std::has_single_bit(static_cast<unsigned>(threads)));
      EXPECT_TRUE(threads >= 64 && threads <= 1024 && threads <= std::max<Index>(asked, 64));
      EXPECT_TRUE(fits(threads, device));
      EXPECT_TRUE(threads == 1024 || 2 * threads > asked || !fits(2 * threads, device));
    }
  }
}

TEST(SortShapes, OnlyGpusWithTheA100sSharedMemoryPartition) {
  for (const DeviceInfo& device : gpus()) {
    EXPECT_EQ(sort::fit_to_gpu({.least_partitioned_rows = 1000}, device).least_partitioned_rows,
              device.shared_memory >= 163 * KiB ? 1000 : sort::Tuning::never)
        << device.name;
  }
}

void check_leaf(const DeviceInfo& device, ScalarType type, Index rows) {
  SCOPED_TRACE(fmt::format("{}, {} rows of {} bytes", device.name, rows, number_bytes(type)));
  const LeafShapes shapes(device, number_bytes(type), type.complex);
  const Index columns = std::min(shapes.width(rows), rows);
  const Bytes workspace = solvers::leaf_workspace(rows);
  const LeafShape leaf = shapes.of(rows, columns, workspace);

  EXPECT_LE(leaf.blocks, device.multiprocessors);  // or they would wait for each other for ever
  EXPECT_LE(2 * (leaf.blocks + 1) * LeafShapes::mailbox_bytes(type.complex), workspace);
  EXPECT_GE(Index{leaf.blocks} * leaf.rows_per_block, rows);
  EXPECT_LT(Index{leaf.blocks - 1} * leaf.rows_per_block, rows);
  EXPECT_GE(leaf.rows_per_block, columns);  // the first block holds the whole diagonal
  EXPECT_LE(leaf.shared_bytes + 2 * KiB, device.shared_memory);
  // Only the narrowest leaves may be left in global memory.
  if (leaf.shared_bytes > 0 || columns > solvers::narrowest_leaf) {
    EXPECT_GE(leaf.shared_bytes, (leaf.rows_per_block | 1) * columns * number_bytes(type));
  }
}

TEST(LeafShapes, FitEveryGpu) {
  for (const DeviceInfo& device : gpus()) {
    for (const ScalarType type : scalar_types) {
      for (Index rows = 1; rows < 5'000'000 && !HasFailure(); rows += 1 + rows / 16) {
        check_leaf(device, type, rows);
      }
    }
  }
}

TEST(LeafShapes, TakeOneBlockWhereBlocksCannotWaitForEachOther) {
  DeviceInfo device = h100();
  device.cooperative_launch = false;
  check_leaf(device, {}, 100'000);
  EXPECT_EQ(LeafShapes(device, 8, false).of(100'000, 4, solvers::leaf_workspace(100'000)).blocks,
            1);
}

TEST(LeafShapes, AreWidestWhileHalfOfTheGpuHoldsThem) {
  const LeafShapes shapes(h100(), 8, false);
  constexpr Index most_rows = 66 * 899;  // 225 KiB hold 900 rows of 32 doubles, and one is spare
  EXPECT_EQ(shapes.width(most_rows), 32);
  EXPECT_EQ(shapes.width(most_rows + 1), 16);
  EXPECT_EQ(shapes.of(most_rows, 32, solvers::leaf_workspace(most_rows)).blocks, 66);
}

TEST(TeamShapes, FitEveryGpuAndStayOnChipIfOneSystemCan) {
  for (const DeviceInfo& device : gpus()) {
    for (const ScalarType type : scalar_types) {
      for (int n = 1; n <= 1024 && !HasFailure(); n += 1 + n / 64) {
        SCOPED_TRACE(fmt::format("{}, n = {}, {} bytes", device.name, n, number_bytes(type)));
        const Bytes work = solvers::batch::work_bytes(type, n, false);
        const TeamShape shape(device, n, work);
        const Bytes room = device.shared_memory - solvers::batch::reduction_bytes;
        EXPECT_EQ(shape.shared_bytes, work <= room ? shape.teams * work : 0);
        EXPECT_LE(shape.shared_bytes, room);
        EXPECT_LE(shape.threads(), solvers::batch::largest_team);
        // A team of several warps waits at its block's barrier, which it cannot share.
        EXPECT_TRUE(shape.teams == 1 || (shape.width <= 32 && shape.on_chip()));
      }
    }
  }
}

TEST(TeamShapes, ShareABlockWhereThereIsRoom) {
  const Bytes work = solvers::batch::work_bytes({.complex = true}, 32, false);
  EXPECT_EQ(TeamShape(h100(), 32, work).teams, 2);
  EXPECT_EQ(TeamShape(t4(), 32, work).teams, 1);
}

}  // namespace
}  // namespace ladle
