#include "framework/comm/channel.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <deque>
#include <exception>
#include <map>
#include <set>

#include "framework/comm/link.hpp"
#include "framework/comm/pieces.hpp"
#include "framework/core/stop.hpp"

namespace ladle {
namespace {

constexpr Bytes page = 4 * KiB;
constexpr Bytes largest_ring = 32 * MiB;
constexpr Bytes short_message = 32 * KiB;  // its latency counts, and not its length

// Pinned memory must share no page with other pinned memory. The size ignores the address.
HostBytes whole_pages(HostBytes ring) {
  if (ring.size() < 2 * page) return {};
  const auto address = reinterpret_cast<std::intptr_t>(ring.data());
  return ring.subspan(round_up(address, page) - address, round_down(ring.size() - page, page));
}

// Adds the neighbours of ranks[index] in a tree that is laid out as a heap is.
void add_tree(const std::vector<int>& ranks, Index index, Index arity, Hop& hop) {
  if (index > 0) hop.from = ranks[(index - 1) / arity];
  const Index end = std::min(arity * (index + 1) + 1, std::ssize(ranks));
  for (Index child = arity * index + 1; child < end; ++child) hop.to.push_back(ranks[child]);
}

// A link has one type for what it sends and receives.
DeviceBytes unconst(ConstDeviceBytes bytes) {
  return {const_cast<std::byte*>(bytes.data()), bytes.size()};
}

}  // namespace

// The parts of exchanges that stay on this rank.
class LocalCopies final : public Post::Client {
 public:
  using Client::Client;

  void add(Event done, std::shared_ptr<Message::State> state) {
    ++state->arriving;
    ++state->leaving;
    copies_.emplace_back(std::move(done), std::move(state));
  }

  bool poll() override {
    if (copies_.empty() || !copies_.front().first.done()) return false;
    --copies_.front().second->arriving;
    --copies_.front().second->leaving;
    copies_.pop_front();
    return true;
  }
  bool idle() const override { return copies_.empty(); }
  void abandon() override { copies_.clear(); }

 private:
  std::deque<std::pair<Event, std::shared_ptr<Message::State>>> copies_;
};

struct Channel::Parts {
  explicit Parts(Device& its_device) : device(its_device) {}

  Stream& stream() {
    if (!own_stream) own_stream = device.make_stream(Priority::high);
    return *own_stream;
  }

  // Starts what `give` hands to the link.
  template <class Give>
  Message start(const Event& after, Give give) {
    stop_if_requested();
    const Link::Order order{std::make_shared<Message::State>(), after};
    give(order);
    post->poll();
    return {*post, order.state};
  }

  Device& device;
  int exceptions = std::uncaught_exceptions();
  Post* post = nullptr;  // null for a channel of one rank, as is all below but the stream
  HostBytes ring;        // as large on every member
  int note_tag = 0;
  Pin pin;
  std::unique_ptr<Stream> own_stream;
  std::unique_ptr<LocalCopies> local;
  std::unique_ptr<Link> link;
};

Bytes Channel::ring_bytes(Bytes allowance, Bytes largest) {
  const Bytes wanted = std::min({allowance - page, round_up(2 * largest, page), largest_ring});
  return page + round_down(std::max(wanted, page), page);
}

Channel::Channel(Comm& comm, Device& device, HostBytes ring, int color)
    : comm_(comm), parts_(std::make_unique<Parts>(device)) {
  struct Member {
    Index color;
    Bytes ring;
    Bytes piece;
    Index copies;  // whether its device needs the ring
  };
  ring = whole_pages(ring);
  Member least{color, ring.size(), largest_piece(device, ring.size()),
               !device.shares_host_memory()};
  bool all_copy = true;
  std::map<Index, int> sizes;
  int rank = 0;
  for (const Member& member : comm.all_gather_value(least)) {
    ++sizes[member.color];
    all_copy &= member.copies != 0;
    if (member.color == color) {
      if (rank == comm.rank()) rank_ = size();
      members_.push_back(rank);
      least.ring = std::min(least.ring, member.ring);
      least.piece = std::min(least.piece, member.piece);
    }
    ++rank;
  }
  if (std::ssize(sizes) == comm.size()) return;  // every rank is alone

  Post& post = comm.post();
  const bool had_channels = post.has_clients();
  const MpiTerms terms{least.piece, post.new_tag(), post.new_tag()};
  parts_->note_tag = post.new_tag();
  parts_->ring = ring.first(least.ring);
  SharedRings shared;
  if (all_copy && comm.transport() == Transport::mpi) {
    shared = SharedRings(comm, device, parts_->ring, members_);
  }
  if (size() > 1) {
    LADLE_ASSERT(!parts_->ring.empty());
    parts_->post = &post;
    parts_->pin = device.pin(parts_->ring);
    parts_->local = std::make_unique<LocalCopies>(post);
  }
  if (comm.transport() == Transport::nccl) {
    std::vector<int> peers = members_;
    std::erase(peers, comm.rank());
    // Another channel would lose its link with this one's.
    const bool may_fall_back = comm.or_mpi_ && !comm.any(had_channels);
    comm.barrier();  // what fails from here on is NCCL's doing
    try {
      parts_->link = make_nccl_link(post, comm, device, peers);
    } catch (const Error& error) {
      if (!may_fall_back || error.kind() != Error::Kind::failed) throw;
      comm.transport_ = Transport::mpi;
      comm.why_it_fell_back_ = error.what();
    }
  }
  if (comm.transport() == Transport::mpi && size() > 1) {
    parts_->link = make_mpi_link(post, device, parts_->ring, std::move(shared), terms);
  }
}

Channel::~Channel() {
  if (size() == 1) return;
  try {
    const bool failing = std::uncaught_exceptions() > parts_->exceptions;
    if (!failing) finish();
    // Peers should hear of the failure before they see its connections break.
    if (!parts_->link->idle()) parts_->post->raise_alarm();
  } catch (...) {
    parts_->post->defer(std::current_exception());
  }
}

void Channel::finish() {
  if (size() == 1) return;
  parts_->post->wait_until([this] { return parts_->link->idle() && parts_->local->idle(); });
}

// The first rank of each host, counted from the root, gets the message and spreads it there.
Hop Channel::route(int root, Bytes bytes) const {
  constexpr Index arity_within_host = 4;
  const int me = members_[rank_];
  std::vector<int> firsts;
  std::vector<int> mates;
  std::map<std::uint64_t, bool> reached;
  for (int step = 0; step < size(); ++step) {
    const int member = members_[(root + step) % size()];
    const std::uint64_t host = comm_.hosts()[member];
    if (!std::exchange(reached[host], true)) firsts.push_back(member);
    if (host == comm_.hosts()[me]) mates.push_back(member);
  }
  const auto place_in = [me](const std::vector<int>& ranks) {
    return std::find(ranks.begin(), ranks.end(), me) - ranks.begin();
  };
  Hop hop;
  if (mates[0] == me) add_tree(firsts, place_in(firsts), bytes > short_message ? 1 : 2, hop);
  add_tree(mates, place_in(mates), arity_within_host, hop);
  return hop;
}

Message Channel::relay(DeviceBytes bytes, const Hop& hop, const Event& after) {
  if (bytes.empty()) return {};
  return parts_->start(after,
                       [&](const Link::Order& order) { parts_->link->relay(bytes, hop, order); });
}

int Channel::peer(int rank) const {
  LADLE_ASSERT(rank >= 0 && rank < size() && rank != rank_);
  return members_[rank];
}

Message Channel::broadcast(DeviceBytes bytes, int root, const Event& after) {
  LADLE_ASSERT(root >= 0 && root < size());
  return size() == 1 ? Message() : relay(bytes, route(root, bytes.size()), after);
}

// Sent to each peer, shares move at the pace of the largest, and cross to a host once for each of
// its ranks. Broadcasts follow each other, a piece apart.
bool Channel::goes_directly(const std::vector<DeviceBytes>& shares) const {
  std::set<std::uint64_t> hosts;
  for (const int member : members_) hosts.insert(comm_.hosts()[member]);
  if (hosts.size() != 1 && hosts.size() != members_.size()) return false;
  Bytes largest = 0;
  Bytes in_turn = 0;
  for (const DeviceBytes& share : shares) {
    largest = std::max(largest, share.size());
    in_turn += share.size() + std::min(share.size(), piece_bytes(comm_.transport(), share.size()));
  }
  return (size() - 1) * largest <= in_turn;
}

Message Channel::all_gather(const std::vector<DeviceBytes>& shares, const Event& after) {
  LADLE_ASSERT(std::ssize(shares) == size());
  if (size() == 1) return {};
  if (goes_directly(shares)) {
    std::vector<ConstDeviceBytes> sends(size(), shares[rank_]);
    std::vector<DeviceBytes> receives = shares;
    sends[rank_] = receives[rank_] = {};
    return exchange(sends, receives, after);
  }
  return parts_->start(after, [&](const Link::Order& order) {
    for (int root = 0; root < size(); ++root) {
      if (shares[root].empty()) continue;
      parts_->link->relay(shares[root], route(root, shares[root].size()), order);
    }
  });
}

Message Channel::send(ConstDeviceBytes bytes, int to, const Event& after) {
  return relay(unconst(bytes), {std::nullopt, {peer(to)}}, after);
}

Message Channel::receive(DeviceBytes bytes, int from, const Event& after) {
  return relay(bytes, {peer(from), {}}, after);
}

Message Channel::exchange(const std::vector<ConstDeviceBytes>& sends,
                          const std::vector<DeviceBytes>& receives, const Event& after) {
  LADLE_ASSERT(std::ssize(sends) == size() && std::ssize(receives) == size());
  Event copied;
  if (!sends[rank_].empty() || !receives[rank_].empty()) {
    Stream& stream = parts_->stream();
    stream.wait(after);
    stream.copy(receives[rank_], sends[rank_]);
    copied = stream.record();
  }
  if (size() == 1) {
    comm_.wait(copied);
    return {};
  }
  // In each round all ranks send the same distance, so no two send to one.
  std::vector<Link::Parcel> out;
  std::vector<Link::Parcel> in;
  for (int distance = 1; distance < size(); ++distance) {
    const int to = (rank_ + distance) % size();
    const int from = (rank_ + size() - distance) % size();
    if (!sends[to].empty()) out.push_back({unconst(sends[to]), peer(to)});
    if (!receives[from].empty()) in.push_back({receives[from], peer(from)});
  }
  return parts_->start(after, [&](const Link::Order& order) {
    if (copied.state() != nullptr) parts_->local->add(copied, order.state);
    parts_->link->exchange(out, in, order);
  });
}

template <class T>
void Channel::reduce(DeviceSpan<T> values, int root, const Event& after) {
  if (size() == 1) return;
  finish();  // the ring is then free
  comm_.wait(after);
  Post& post = *parts_->post;
  const auto complete = [&](const Post::Receipt& done) { post.wait_until([&] { return *done; }); };
  const auto copy = [&](auto to, auto from) {
    if (parts_->device.shares_host_memory()) {
      std::memcpy(to.data(), from.data(), from.size_bytes());
    } else {
      parts_->stream().copy(to, from);
      comm_.wait(parts_->stream().record());
    }
  };
  const Hop hop = route(root, values.size_bytes());  // backwards
  const HostSpan<T> ring = parts_->ring.as<T>();
  const Index step = std::min(ring.size() / 2, MiB / size_of<T>);
  for (Index i = 0; i < ceil_div(values.size(), step); ++i) {
    const DeviceSpan<T> piece = values.subspan(chunk_of(values.size(), step, i));
    const HostSpan<T> sum = ring.first(piece.size());
    const HostSpan<T> term = ring.subspan(step, piece.size());
    copy(sum, piece);
    for (const int child : hop.to) {
      complete(post.receive(term.bytes(), child, parts_->note_tag));
      for (Index j = 0; j < sum.size(); ++j) sum[j] += term[j];
    }
    if (hop.from) {
      complete(post.send(sum.bytes(), *hop.from, parts_->note_tag));
    } else {
      copy(piece, sum);
    }
  }
}

template void Channel::reduce(DeviceSpan<float>, int, const Event&);
template void Channel::reduce(DeviceSpan<double>, int, const Event&);

void Channel::relay(HostBytes note, const Hop& hop) {
  if (note.empty()) return;
  Post& post = *parts_->post;
  const auto copy = std::make_shared<std::vector<std::byte>>(note.begin(), note.end());
  if (hop.from) {
    const Post::Receipt done = post.receive(*copy, *hop.from, parts_->note_tag, copy);
    post.wait_until([&] { return *done; });
    std::copy(copy->begin(), copy->end(), note.begin());
  }
  for (const int to : hop.to) post.send(HostBytes(*copy), to, parts_->note_tag, copy);
  post.poll();
}

void Channel::broadcast(HostBytes note, int root) {
  LADLE_ASSERT(root >= 0 && root < size());
  if (size() > 1) relay(note, route(root, 0));
}

void Channel::send(ConstHostBytes note, int to) {
  relay({const_cast<std::byte*>(note.data()), note.size()}, {std::nullopt, {peer(to)}});
}

void Channel::receive(HostBytes note, int from) { relay(note, {peer(from), {}}); }

}  // namespace ladle
