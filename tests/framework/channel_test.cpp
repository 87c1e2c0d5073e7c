#include "framework/comm/channel.hpp"

#include <array>
#include <numeric>
#include <tuple>
#include <utility>

#include "framework/comm/shared_rings.hpp"
#include "framework/core/fault.hpp"
#include "tests/support/environment.hpp"

namespace ladle::test {
namespace {

using Values = std::vector<double>;

Comm on_hosts_of(int ranks_per_host, Transport transport) {
  std::vector<int> ranks(world().size());
  std::iota(ranks.begin(), ranks.end(), 0);
  Comm comm = world().subgroup(ranks);
  std::vector<std::uint64_t> hosts(ranks.size());
  for (const int rank : ranks) hosts[rank] = rank / ranks_per_host;
  comm.set_hosts(hosts);
  comm.set_transport(transport);
  return comm;
}

Values pattern(Index count, int seed) {
  Values values(count);
  std::iota(values.begin(), values.end(), 1e6 * seed);
  return values;
}

// Memory that outlives a failure, and a stream whose work is only queued when a message starts.
class Bench {
 public:
  explicit Bench(Device& on)
      : device(on),
        block_(on.allocate(4 * MiB)),
        host_(allocate_host(6 * MiB)),
        rings_(allocate_host(MiB)),
        pin_(on.pin(host_.span)),
        stream(on.make_stream()) {}

  HostBytes ring(int index, Bytes allowance = 0) const {
    return rings_.span.subspan(index * 256 * KiB, Channel::ring_bytes(allowance, MiB));
  }

  DeviceSpan<double> put(const Values& values) {
    const Range range{used_, used_ + std::ssize(values)};
    used_ = range.end;
    const HostSpan<double> staged = host_.span.as<double>().subspan(range);
    std::copy(values.begin(), values.end(), staged.begin());
    const DeviceSpan<double> place = block_.span.as<double>().subspan(range);
    stream->copy(place, staged);
    return place;
  }

  Values get(DeviceSpan<double> from) {
    const HostSpan<double> staged = host_.span.from(3 * MiB).as<double>().first(from.size());
    stream->copy(staged, from);
    stream->synchronize();
    return {staged.begin(), staged.end()};
  }

  Device& device;

 private:
  Block<Space::device> block_;
  Block<Space::host> host_;
  Block<Space::host> rings_;
  Pin pin_;
  Index used_ = 0;

 public:
  std::unique_ptr<Stream> stream;
};

struct Way {
  Device& device;
  Transport transport;
  int ranks_per_host = 1;
};

// Through slots; through shared rings; straight from the device's memory; and in NCCL's order, by
// its stand-in.
std::vector<Way> ways() {
  static const std::unique_ptr<Device> plain = make_cpu_device({});
  static const std::unique_ptr<Device> adversary = make_cpu_device({1, world().rank()});
  return {{device(), Transport::mpi},
          {device(), Transport::mpi, world().size()},
          {*plain, Transport::mpi},
          {*adversary, Transport::nccl}};
}

TEST(ChannelOnRanks, BroadcastsFromEveryRootAtOnce) {
  for (const auto& way : ways()) {
    for (const int ranks_per_host : {way.ranks_per_host, 2}) {
      Comm comm = on_hosts_of(ranks_per_host, way.transport);
      Bench bench(way.device);
      Channel channel(comm, way.device, bench.ring(0, 64 * KiB));
      std::vector<std::tuple<Message, DeviceSpan<double>, Values>> sent;
      for (const Index count : {0, 3, 40'001}) {
        for (int root = 0; root < comm.size(); ++root) {
          const auto place = bench.put(pattern(count, comm.rank() == root ? root : -1));
          sent.emplace_back(channel.broadcast(place.bytes(), root, bench.stream->record()), place,
                            pattern(count, root));
        }
      }
      for (const auto& [message, place, expected] : sent) {
        message.await();
        EXPECT_EQ(bench.get(place), expected);
      }
    }
  }
}

TEST(ChannelOnRanks, TheRanksOfOneHostSeeEachOthersRings) {
  Comm comm = on_hosts_of(2, Transport::mpi);
  const Block<Space::host> ring = allocate_host(8 * KiB);
  std::vector<int> members(comm.size());
  std::iota(members.begin(), members.end(), 0);
  const SharedRings shared(comm, device(), ring.span, members);
  ring.span.as<Index>()[700] = 1 + comm.rank();
  comm.barrier();
  for (const int rank : members) {
    EXPECT_EQ(shared.reaches(rank), rank == (comm.rank() ^ 1));
    if (!shared.reaches(rank)) continue;
    EXPECT_EQ(shared.ring_of(rank).as<Index>()[700], 1 + rank);
  }
}

TEST(ChannelOnRanks, ABroadcastLeavesAHostOnceAtMost) {
  for (const auto& way : ways()) {
    Comm comm = on_hosts_of(1, way.transport);
    Bench bench(way.device);
    Channel channel(comm, way.device, bench.ring(0, 200 * KiB));
    const Values values = pattern(330'000, 0);  // of several pieces
    const auto place = bench.put(comm.is_root() ? values : Values(values.size()));
    const Bytes before = comm.bytes_sent();
    channel.broadcast(place.bytes(), 0, bench.stream->record()).finish();
    EXPECT_EQ(comm.bytes_sent() - before, comm.rank() + 1 < comm.size() ? place.size_bytes() : 0);
    EXPECT_TRUE(bench.get(place) == values);
  }
}

TEST(ChannelOnRanks, GathersEvenAndUnevenShares) {
  for (const auto& way : ways()) {
    for (const int ranks_per_host : {way.ranks_per_host, 2}) {
      Comm comm = on_hosts_of(ranks_per_host, way.transport);
      Bench bench(way.device);
      Channel channel(comm, way.device, bench.ring(0));
      for (const auto& counts : {std::array{9000, 0, 8000, 9001}, std::array{0, 20'000, 1, 0}}) {
        const auto share = [&](int rank) { return pattern(counts.at(rank % 4), rank); };
        std::vector<DeviceBytes> shares(comm.size());
        for (int r = 0; r < comm.size(); ++r) {
          shares[r] = bench.put(r == comm.rank() ? share(r) : Values(share(r).size())).bytes();
        }
        channel.all_gather(shares, bench.stream->record()).await();
        for (int r = 0; r < comm.size(); ++r) {
          EXPECT_TRUE(bench.get(shares[r].as<double>()) == share(r));
        }
      }
    }
  }
}

TEST(ChannelOnRanks, ExchangesUnequalMessages) {
  const auto letter = [](int from, int to) {
    return pattern((from + 2 * to + 1) % 4 * 7001, 10 * from + to);
  };
  for (const auto& way : ways()) {
    Comm comm = on_hosts_of(way.ranks_per_host, way.transport);
    Bench bench(way.device);
    Channel channel(comm, way.device, bench.ring(0));
    std::vector<ConstDeviceBytes> sends;
    std::vector<DeviceBytes> receives;
    for (int peer = 0; peer < comm.size(); ++peer) {
      sends.emplace_back(bench.put(letter(comm.rank(), peer)).bytes());
      receives.push_back(bench.put(Values(letter(peer, comm.rank()).size())).bytes());
    }
    channel.exchange(sends, receives, bench.stream->record()).await();
    for (int peer = 0; peer < comm.size(); ++peer) {
      EXPECT_EQ(bench.get(receives[peer].as<double>()), letter(peer, comm.rank()));
    }
  }
}

TEST(ChannelOnRanks, SumsAndPassesNotesWithinEachColor) {
  for (const auto& way : ways()) {
    for (const int colors : {1, 2}) {
      Comm comm = on_hosts_of(2, way.transport);
      Bench bench(way.device);
      const int color = comm.rank() % colors;
      Channel channel(comm, way.device, bench.ring(0), color);
      EXPECT_EQ(channel.rank(), comm.rank() / colors);
      const int last = channel.size() - 1;
      EXPECT_EQ(channel.broadcast_value(comm.rank(), last), color + colors * last);

      Values expected(5000);
      for (int rank = color; rank < comm.size(); rank += colors) {
        const Values term = pattern(5000, rank);
        for (std::size_t i = 0; i < term.size(); ++i) expected[i] += term[i];
      }
      const auto place = bench.put(pattern(5000, comm.rank()));
      channel.all_reduce(place, bench.stream->record());
      EXPECT_EQ(bench.get(place), expected);
    }
  }
}

// Broadcasts along the rows and down the columns of a grid, several at a time, as a sweep does.
void sweep(Comm& comm, Bench& bench, int failing_step) {
  Channel row(comm, bench.device, bench.ring(0), comm.rank() % 2);
  Channel column(comm, bench.device, bench.ring(1), comm.rank() / 2);
  Message earlier;
  for (int step = 0; step < 8; ++step) {
    if (step == failing_step) fail("rank {} gave up.", comm.rank());
    Channel& channel = step % 2 == 0 ? row : column;
    const int root = step / 2 % channel.size();
    const Index count = step % 3 == 0 ? 5 : 20'000;
    const auto place = bench.put(pattern(count, channel.rank()));
    const Message message = channel.broadcast(place.bytes(), root, bench.stream->record());
    EXPECT_EQ(channel.broadcast_value(step + channel.rank(), root), step + root);
    std::exchange(earlier, message).finish();
    if (step != 5) continue;
    message.await();
    EXPECT_EQ(bench.get(place), pattern(count, root));
  }
}

TEST(ChannelOnRanks, AFailureAnywhereReachesAllAndLeavesNothingBehind) {
  for (const auto& way : ways()) {
    Comm comm = on_hosts_of(way.ranks_per_host, way.transport);
    for (int step = 0; step < 8; ++step) {
      const int culprit = step % comm.size();
      Bench bench(way.device);
      const std::string error = error_of(
          [&] { comm.together([&] { sweep(comm, bench, comm.rank() == culprit ? step : -1); }); });
      EXPECT_EQ(error, fmt::format("rank {} gave up.", culprit));
    }
    Bench bench(way.device);
    comm.together([&] { sweep(comm, bench, -1); });
  }
}

TEST(ChannelOnRanks, FallsBackToMpiIfNcclFailsItsTrialAndThatIsAllowed) {
  if (world().size() == 1) GTEST_SKIP() << "one rank needs no transport";
  for (const bool or_mpi : {false, true}) {
    int fallbacks = 0;
    for (Index point = 0; point < 4; ++point) {  // the ring is pinned, and then the letters
      Comm comm = on_hosts_of(1, Transport::nccl);
      comm.set_transport(Transport::nccl, or_mpi);
      Bench bench(ways().back().device);
      std::optional<InjectedFault> fault;
      if (comm.rank() == 1) fault.emplace(point);
      bool swept = false;
      try {
        comm.together([&] { sweep(comm, bench, -1); });
        swept = true;
      } catch (const Error& error) {
        EXPECT_TRUE(contains(error.what(), "memory"));
      }
      EXPECT_EQ(swept, comm.transport() == Transport::mpi);
      EXPECT_EQ(swept, !comm.why_it_fell_back().empty());
      fallbacks += swept ? 1 : 0;
    }
    EXPECT_EQ(fallbacks > 0, or_mpi);
  }
}

}  // namespace
}  // namespace ladle::test
