#include <atomic>

#include "framework/core/threads/affinity.hpp"
#include "framework/device/cpu/cpu.hpp"
#include "tests/support/environment.hpp"

namespace ladle::test {
namespace {

// Of 20 seeds, those in which a second stream's kernel ran before the first's.
int overtakings(bool with_wait) {
  int count = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const auto cpu = make_cpu_device({.adversary_seed = seed});
    bool written = false;
    const auto writer = cpu->make_stream();
    const auto reader = cpu->make_stream();
    cpu::launch(*writer, [&] { written = true; });
    if (with_wait) reader->wait(writer->record());
    cpu::launch(*reader, [&] { count += written ? 0 : 1; });
    reader->synchronize();
  }
  return count;
}

TEST(AdversarialCpu, ExposesAMissingWait) {
  EXPECT_GT(overtakings(false), 10);
  EXPECT_EQ(overtakings(true), 0);
}

TEST(AdversarialCpu, LetsWhatAStreamWaitsForOvertakeItsEarlierWork) {
  int count = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const auto cpu = make_cpu_device({.adversary_seed = seed});
    bool uploaded = false;
    const auto uploads = cpu->make_stream();
    const auto work = cpu->make_stream();
    cpu::launch(*work, [&] { count += uploaded ? 1 : 0; });
    for (int step = 0; step < 10; ++step) cpu::launch(*uploads, [] {});
    cpu::launch(*uploads, [&] { uploaded = true; });
    work->wait(uploads->record());
    work->synchronize();
  }
  EXPECT_GT(count, 10);
}

TEST(AdversarialCpu, PoisonsNewMemoryAndRefusesUnpinnedCopies) {
  const auto cpu = make_cpu_device({.adversary_seed = 1});
  const auto block = cpu->allocate(64);
  std::vector<std::byte> host(64);
  const auto stream = cpu->make_stream();
  EXPECT_TRUE(
      contains(error_of([&] { stream->copy(HostBytes(host), block.span); }), "internal error"));
  const Pin pin = cpu->pin(host);
  stream->copy(HostBytes(host), block.span);
  EXPECT_EQ(host[63], std::byte{0});
  stream->synchronize();
  EXPECT_EQ(host[63], std::byte{0xff});
}

TEST(CpuDevice, AKernelsErrorReachesWhoeverWaitsForIt) {
  const auto first = oracle_device().make_stream();
  const auto second = oracle_device().make_stream();
  cpu::launch(*first, [] { fail("broke"); });
  second->wait(first->record());
  EXPECT_EQ(error_of([&] { second->synchronize(); }), "broke");
}

// tests/e2e/test_binding.py also runs this with OpenMP told to bind.
TEST(CpuDevice, EachThreadOfAKernelMayUseAllTheRanksCores) {
  const AffinityGuard guard;
  const Cores all = launched_cores();
  bind_thread(all);
  const auto cpu = make_cpu_device({.threads = 3});
  const auto stream = cpu->make_stream();
  std::atomic<int> unbound = 0;
  cpu::launch(*stream, [&] {
#pragma omp parallel
    unbound += cores_of() == all ? 1 : 0;
  });
  stream->synchronize();
  EXPECT_EQ(unbound, 3);
}

}  // namespace
}  // namespace ladle::test
