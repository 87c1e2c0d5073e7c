#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "framework/comm/comm.hpp"
#include "framework/comm/message.hpp"
#include "framework/comm/post.hpp"
#include "framework/comm/shared_rings.hpp"
#include "framework/device/device.hpp"

namespace ladle {

// This rank's place on a message's way, in ranks of the Comm.
struct Hop {
  std::optional<int> from;  // none where it starts
  std::vector<int> to;
};

// What a transport does for a channel. It moves messages in the order that it is given them.
class Link : public Post::Client {
 public:
  using Client::Client;

  // One side of a message between two ranks.
  struct Parcel {
    DeviceBytes bytes;
    int peer = 0;
  };

  // A call to the channel, which counts the pieces that are left.
  struct Order {
    std::shared_ptr<Message::State> state;
    Event after;
  };

  // Passes each piece on as soon as it has come.
  virtual void relay(DeviceBytes bytes, const Hop& hop, const Order& order) = 0;
  // Each list is in an order that the peers' lists agree with.
  virtual void exchange(const std::vector<Parcel>& sends, const std::vector<Parcel>& receives,
                        const Order& order) = 0;
};

// The most bytes that one piece can have on its way through MPI.
Bytes largest_piece(const Device& device, Bytes ring);

// What the ends of a link through MPI have agreed on.
struct MpiTerms {
  Bytes piece = 0;
  int tag = 0;
  int release_tag = 0;
};

// `ring` is pinned.
std::unique_ptr<Link> make_mpi_link(Post& post, Device& device, HostBytes ring, SharedRings shared,
                                    const MpiTerms& terms);

// Collective over `comm`. `peers` are the other members of this rank's channel. If a trial
// message to one of them fails, all ranks throw the same Error.
std::unique_ptr<Link> make_nccl_link(Post& post, Comm& comm, Device& device,
                                     const std::vector<int>& peers);

}  // namespace ladle
