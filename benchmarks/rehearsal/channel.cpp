// A Channel that sends nothing. A message takes as long as the link would, one after the other,
// and brings small random numbers. A peer takes as long over a panel as this rank last did, from
// when the panel before has arrived and the update before that is done.

#include "framework/comm/channel.hpp"

#include <deque>
#include <random>
#include <thread>

#include "benchmarks/rehearsal/peers.hpp"
#include "framework/comm/pieces.hpp"
#include "framework/comm/post.hpp"
#include "framework/core/job_log.hpp"

namespace ladle {

class Wire final : public Post::Client {
 public:
  Wire(Post& post, Device& device)
      : Client(post),
        device_(device),
        noise_(allocate_host(2 * absent_peers.layout.width() * absent_peers.layout.column_bytes())),
        pin_(device.pin(noise_.span)),
        stream_(device.make_stream(Priority::high)) {
    for (double& value : noise_.span.as<double>()) value = small();
  }

  Message carry(const std::vector<DeviceBytes>& to, Bytes bytes, const Event& after,
                ConstHostBytes from = {}) {
    if (bytes == 0) return {};
    const auto state = std::make_shared<Message::State>();
    (to.empty() ? state->leaving : state->arriving) = 1;
    queue_.push_back({to, from.empty() ? noise_.span : from, bytes, after, state});
    poll();
    return {post(), state};
  }

  // The present panel as its owner packs it, with pivots from anywhere below.
  ConstHostBytes packed_panel(Bytes bytes) {
    const solvers::SweepLayout& layout = absent_peers.layout;
    const HostSpan<double> values = noise_.span.from(noise_.span.size() / 2).as<double>();
    for (const Index place : std::exchange(pivot_places_, {})) values[place] = small();
    const Range columns = layout.columns.block(panel);
    const Index stride = bytes / size_of<double> / columns.size();
    const Index body = layout.most_local_rows() - layout.rows.local_index(columns.begin, 0);
    for (Index j = 0; absent_peers.pivots && j < columns.size(); ++j) {
      values[pivot_places_.emplace_back(j * stride + body)] =
          static_cast<double>(random_() % (layout.rows.length - columns.begin - j));
    }
    return values.bytes().first(bytes);
  }

  // Call when the present panel starts to travel, and before its update is queued.
  void expect_panel_at(double arrival) {
    next_starts_ = arrival;
    last_update_ = absent_peers.updates->record();
    updating_ = true;
  }
  void panel_has_arrived() { next_starts_ = std::max(next_starts_, now()); }

  // Until the next panel's owner, which may be this rank, has factored it.
  void await_factoring(bool own) {
    post().wait_until([&] { return !updating_; });
    if (own) panel_seconds_ = now() - std::max(next_starts_, absent_peers.start);
    while (now() < next_starts_ + panel_seconds_) {
      post().poll();
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
    ++panel;
  }

  bool poll() override {
    if (updating_ && last_update_.done()) {
      updating_ = false;
      next_starts_ = std::max(next_starts_, now());
    }
    for (Transfer& next : queue_) {
      if (next.end > 0) continue;
      if (!next.after.done()) break;
      next.end = free_at_ = std::max(free_at_, now()) + absent_peers.latency +
                            static_cast<double>(next.bytes) / absent_peers.rate;
    }
    if (queue_.empty() || queue_.front().end == 0) return false;
    Transfer& first = queue_.front();
    for (const DeviceBytes& to : std::exchange(first.to, {})) {
      if (device_.shares_host_memory()) {
        std::copy_n(first.from.begin(), to.size(), to.data());
      } else {
        stream_->copy(to, first.from.first(to.size()));
        first.after = stream_->record();
      }
    }
    if (now() < first.end || !first.after.done()) return false;
    *first.state = {};
    queue_.pop_front();
    return true;
  }
  bool idle() const override { return queue_.empty() && !updating_; }
  void abandon() override {
    queue_.clear();
    updating_ = false;
  }
  void finish() { post().settle(); }

  Index panel = -1;

 private:
  struct Transfer {
    std::vector<DeviceBytes> to;
    ConstHostBytes from;
    Bytes bytes = 0;
    Event after;
    std::shared_ptr<Message::State> state;
    double end = 0;
  };

  double small() { return std::uniform_real_distribution(-1e-3, 1e-3)(random_); }

  Device& device_;
  Block<Space::host> noise_;
  Pin pin_;
  std::unique_ptr<Stream> stream_;
  std::mt19937_64 random_;
  std::vector<Index> pivot_places_;
  std::deque<Transfer> queue_;
  double free_at_ = 0;
  Event last_update_;
  bool updating_ = false;
  double next_starts_ = 0;
  double panel_seconds_ = 0;
};

struct Channel::Parts {
  bool is_row;
  std::shared_ptr<Wire> wire;
};

Channel::Channel(Comm& comm, Device& device, HostBytes /*ring*/, int /*color*/)
    : comm_(comm), members_(absent_peers.layout.rows.ranks) {
  comm.set_transport(absent_peers.transport);
  static std::weak_ptr<Wire> of_row;
  const bool is_row = of_row.expired();
  parts_ = std::make_unique<Parts>(
      Parts{is_row, is_row ? std::make_shared<Wire>(comm.post(), device) : of_row.lock()});
  of_row = parts_->wire;
}

Channel::~Channel() = default;

void Channel::finish() { parts_->wire->finish(); }

Message Channel::broadcast(DeviceBytes bytes, int root, const Event& after) {
  Wire& wire = *parts_->wire;
  const Bytes lag = std::min(bytes.size(), piece_bytes(absent_peers.transport, bytes.size()));
  // After a tournament, nothing goes on until the last rank has the diagonal block.
  const int relays = !parts_->is_row && absent_peers.pivots ? size() - 2 : std::min(size() - 2, 1);
  const Bytes length = bytes.size() + relays * lag;
  // The next step needs the whole process column, so the root waits as long as the others would.
  if (!parts_->is_row) return wire.carry({root == 0 ? DeviceBytes() : bytes}, length, after);
  wire.expect_panel_at(now() + static_cast<double>(length) / absent_peers.rate);
  if (root == 0) return wire.carry({}, length, after);
  Message message = wire.carry({bytes}, length, after, wire.packed_panel(bytes.size()));
  message.await();
  wire.panel_has_arrived();
  return message;
}

Message Channel::all_gather(const std::vector<DeviceBytes>& shares, const Event& after) {
  if (goes_directly(shares)) {
    const DeviceBytes largest = std::ranges::max(shares, {}, &DeviceBytes::size);
    std::vector<DeviceBytes> receives = shares;
    receives[0] = {};
    return exchange(std::vector<ConstDeviceBytes>(size() - 1, largest), receives, after);
  }
  Message last;
  for (int r = 0; r < size(); ++r) last = shares[r].empty() ? last : broadcast(shares[r], r, after);
  return last;
}

// A rank that gets only its own part of a peer's sends may have to wait for all of them.
Message Channel::exchange(const std::vector<ConstDeviceBytes>& sends,
                          const std::vector<DeviceBytes>& receives, const Event& after) {
  Bytes sent = 0;
  Bytes received = 0;
  for (const ConstDeviceBytes& bytes : sends) sent += bytes.size();
  for (const DeviceBytes& bytes : receives) received += bytes.size();
  return parts_->wire->carry(receives, sent > 0 ? sent : received * (size() - 1), after);
}

Message Channel::send(ConstDeviceBytes bytes, int /*to*/, const Event& after) {
  return parts_->wire->carry({}, bytes.size(), after);
}

Message Channel::receive(DeviceBytes bytes, int /*from*/, const Event& after) {
  return parts_->wire->carry({bytes}, bytes.size(), after);
}

// That the next panel is factored, and has not broken down.
void Channel::broadcast(HostBytes /*note*/, int root) { parts_->wire->await_factoring(root == 0); }

// The rows that a peer nominates as the next panel's pivots: its first.
void Channel::receive(HostBytes note, int from) {
  const solvers::BlockCyclic& rows = absent_peers.layout.rows;
  Index local = rows.local_index((parts_->wire->panel + 1) * rows.width, from);
  for (Index& row : note.as<Index>()) row = rows.global_index(local++, from);
}

}  // namespace ladle
