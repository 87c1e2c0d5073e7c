#include <algorithm>
#include <deque>

#include "framework/comm/link.hpp"
#include "framework/comm/pieces.hpp"

namespace ladle {
namespace {

constexpr Index window = 16;  // pieces that MPI has at once, each way, where they need no slot

// Half of a ring's slots send and half receive, so that neither can starve the other.
Index slots_each_way(Bytes ring) { return std::clamp<Index>(ring / (4 * small_piece), 2, 8); }

Bytes slot_bytes(Bytes ring) { return round_down(ring / (2 * slots_each_way(ring)), 256); }

// A message goes in pieces: download, send, receive and upload each work on another. Where MPI can
// reach the device's memory, it needs no copies. Slots go to pieces strictly in order, so the piece
// that all ranks have waited for longest has one at each end.
//
// Where rings are shared, only a piece's place is sent. The receiver uploads from there, and
// releases the piece once those that it has told have done so too.
class MpiLink final : public Link {
 public:
  MpiLink(Post& post, Device& device, HostBytes ring, SharedRings shared, const MpiTerms& terms)
      : Link(post),
        direct_(device.shares_host_memory()),
        terms_(terms),
        ring_(ring),
        shared_(std::move(shared)) {
    if (direct_) return;
    const Bytes size = slot_bytes(ring.size());
    for (Index slot = 0; slot < slots_each_way(ring.size()); ++slot) {
      send_slots_.push_back(ring.subspan(2 * slot * size, size));
      receive_slots_.push_back(ring.subspan((2 * slot + 1) * size, size));
    }
    to_host_ = device.make_stream(Priority::high);
    to_device_ = device.make_stream(Priority::high);
  }

  void relay(DeviceBytes bytes, const Hop& hop, const Order& order) override {
    const Bytes step = std::min(piece_bytes(Transport::mpi, bytes.size()), terms_.piece);
    for (Index i = 0; i < ceil_div(bytes.size(), step); ++i) {
      const auto piece =
          std::make_shared<Piece>(bytes.subspan(chunk_of(bytes.size(), step, i)), hop, order);
      if (hop.from) {
        to_receive_.push_back(piece);
        ++order.state->arriving;
      }
      if (!hop.to.empty()) {
        to_download_.push_back(piece);
        ++order.state->leaving;
      }
    }
  }

  void exchange(const std::vector<Parcel>& sends, const std::vector<Parcel>& receives,
                const Order& order) override {
    for (const Parcel& parcel : receives) relay(parcel.bytes, {parcel.peer, {}}, order);
    for (const Parcel& parcel : sends) relay(parcel.bytes, {std::nullopt, {parcel.peer}}, order);
  }

  bool poll() override {
    const Index before = steps_;
    retire();
    start_downloads();
    start_sends();
    release();
    start_receives();  // last, as in Comm::exchange
    return steps_ != before;
  }

  bool idle() const override {
    return to_receive_.empty() && receiving_.empty() && uploading_.empty() &&
           to_download_.empty() && to_send_.empty() && sending_.empty() && borrowed_.empty();
  }

  void abandon() override {
    for (Queue* queue : {&to_receive_, &receiving_, &uploading_, &to_download_, &to_send_,
                         &sending_, &borrowed_}) {
      queue->clear();
    }
  }

 private:
  using Slots = std::vector<HostBytes>;

  // Of a piece in a shared ring.
  struct Place {
    Index rank = own;
    Bytes offset = 0;

    static constexpr Index own = -1;  // the ring of the rank that says so
  };

  struct Piece {
    Piece(DeviceBytes its_bytes, Hop its_hop, Order its_order)
        : bytes(its_bytes), hop(std::move(its_hop)), order(std::move(its_order)) {}
    Piece(const Piece&) = delete;
    Piece& operator=(const Piece&) = delete;
    ~Piece() {
      if (lender != nullptr) lender->push_back(slot);
    }

    void borrow_slot(Slots& slots) {
      slot = slots.back();
      slots.pop_back();
      lender = &slots;
    }
    HostBytes on_host() const {
      return slot.empty() ? HostBytes(bytes.data(), bytes.size()) : slot.first(bytes.size());
    }

    DeviceBytes bytes;
    Hop hop;
    Order order;
    HostBytes slot;
    Slots* lender = nullptr;
    std::shared_ptr<Place> place;                                // that it came with
    Event copied;                                                // to or from the slot
    int duties = (hop.from ? 1 : 0) + (hop.to.empty() ? 0 : 1);  // to upload it, and to pass it on
    Post::Receipt received;
    std::vector<Post::Receipt> sent;
  };
  using Queue = std::deque<std::shared_ptr<Piece>>;

  Piece& advance(Queue& from, Queue& to) {
    to.push_back(std::move(from.front()));
    from.pop_front();
    ++steps_;
    return *to.back();
  }

  void start_receives() {
    while (!to_receive_.empty()) {
      const int from = to_receive_.front()->hop.from.value_or(0);
      const bool needs_slot = !direct_ && !shared_.reaches(from);
      if (needs_slot ? receive_slots_.empty() : std::ssize(receiving_) >= window) return;
      if (direct_ && !to_receive_.front()->order.after.done()) return;
      Piece& piece = advance(to_receive_, receiving_);
      if (needs_slot) piece.borrow_slot(receive_slots_);
      if (shared_.reaches(from)) {
        piece.place = std::make_shared<Place>();
        borrowed_.push_back(receiving_.back());
      }
      const HostBytes to = piece.place ? bytes_of(*piece.place) : piece.on_host();
      piece.received = post().receive(to, from, terms_.tag, piece.place);
    }
  }

  void start_downloads() {
    while (!to_download_.empty()) {
      const bool needs_slot = !direct_ && !to_download_.front()->hop.from;
      if (needs_slot && send_slots_.empty()) return;
      Piece& piece = advance(to_download_, to_send_);
      if (!needs_slot) continue;
      piece.borrow_slot(send_slots_);
      to_host_->wait(piece.order.after);
      to_host_->copy(piece.on_host(), piece.bytes);
      piece.copied = to_host_->record();
    }
  }

  bool is_on_host(const Piece& piece) const {
    if (piece.hop.from) return piece.received && *piece.received;
    return (direct_ ? piece.order.after : piece.copied).done();
  }

  void start_sends() {
    while (!to_send_.empty() && std::ssize(sending_) < window && is_on_host(*to_send_.front())) {
      Piece& piece = advance(to_send_, sending_);
      for (const int to : piece.hop.to) {
        piece.sent.push_back(shared_.reaches(to) ? lend(piece, to)
                                                 : post().send(piece.on_host(), to, terms_.tag));
      }
    }
  }

  // The receipt is for its release.
  Post::Receipt lend(const Piece& piece, int to) {
    const auto place = std::make_shared<Place>(
        piece.place ? *piece.place : Place{.offset = piece.slot.data() - ring_.data()});
    post().send(bytes_of(*place), to, terms_.tag, place);
    post().count_sent(piece.bytes.size());
    return post().receive({}, to, terms_.release_tag);
  }

  // In the order in which they were lent.
  void release() {
    for (; !borrowed_.empty() && borrowed_.front()->duties == 0; ++steps_) {
      post().send({}, borrowed_.front()->hop.from.value_or(0), terms_.release_tag);
      borrowed_.pop_front();
    }
  }

  void start_upload(const std::shared_ptr<Piece>& piece) {
    uploading_.push_back(piece);
    if (direct_) return;
    if (Place* place = piece->place.get()) {
      if (place->rank == Place::own) place->rank = piece->hop.from.value_or(0);
      piece->slot = shared_.ring_of(checked_int(place->rank)).from(place->offset);
    }
    to_device_->wait(piece->order.after);
    to_device_->copy(piece->bytes, piece->on_host());
    piece->copied = to_device_->record();
  }

  // Moves on the pieces that MPI or the device has done with.
  void retire() {
    const auto is_received = [](const auto& piece) { return *piece->received; };
    for (const auto& piece : receiving_) {
      if (is_received(piece)) start_upload(piece);
    }
    steps_ += static_cast<Index>(std::erase_if(receiving_, is_received));
    for (; !uploading_.empty() && uploading_.front()->copied.done(); ++steps_) {
      --uploading_.front()->order.state->arriving;
      --uploading_.front()->duties;
      uploading_.pop_front();
    }
    const auto is_sent = [](const auto& piece) {
      return std::all_of(piece->sent.begin(), piece->sent.end(), [](auto& one) { return *one; });
    };
    for (const auto& piece : sending_) {
      if (!is_sent(piece)) continue;
      --piece->order.state->leaving;
      --piece->duties;
    }
    steps_ += static_cast<Index>(std::erase_if(sending_, is_sent));
  }

  bool direct_;
  MpiTerms terms_;
  HostBytes ring_;
  SharedRings shared_;  // outlives the streams that copy from it
  Index steps_ = 0;
  Slots send_slots_;
  Slots receive_slots_;
  std::unique_ptr<Stream> to_host_;
  std::unique_ptr<Stream> to_device_;
  // A piece that is passed on stands in both lines.
  Queue to_receive_, receiving_, uploading_;
  Queue to_download_, to_send_, sending_;
  Queue borrowed_;
};

}  // namespace

Bytes largest_piece(const Device& device, Bytes ring) {
  return device.shares_host_memory() ? large_piece : std::min(slot_bytes(ring), large_piece);
}

std::unique_ptr<Link> make_mpi_link(Post& post, Device& device, HostBytes ring, SharedRings shared,
                                    const MpiTerms& terms) {
  return std::make_unique<MpiLink>(post, device, ring, std::move(shared), terms);
}

}  // namespace ladle
