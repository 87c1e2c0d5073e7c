#pragma once

#include <algorithm>
#include <cstring>

#include "framework/device/staging.hpp"
#include "sort/keys/aggregate.hpp"
#include "sort/keys/digest.hpp"

namespace ladle::sort {

// One window's pieces of groups, on the device.
struct WindowPieces {
  Range rows;  // of the output
  DeviceSpan<const Piece> pieces;
  bool opens_group = false;  // the device cannot know that of the window's first piece
  ConstDeviceBytes keys;     // one for each piece, in a `range`
  int key_bytes = 0;
};

// Walks a window's pieces and their partials on the host, a buffer at a time. Past the last piece
// it stands at the window's end, as if a group opened there. It brings no more than `walk`, but
// for the piece that it stands at.
class PieceReader {
 public:
  PieceReader(const WindowPieces& window, Range walk, ConstDeviceBytes partials,
              Bytes partial_bytes, Staging& staging, HostBytes buffer)
      : window_(window),
        all_partials_(partials),
        partial_bytes_(partial_bytes),
        staging_(staging),
        buffer_(buffer),
        end_(walk.end),
        index_(walk.begin) {
    load();
  }

  bool done() const { return index_ == window_.pieces.size(); }
  Index index() const { return index_; }
  void advance() {
    if (++index_ == held_.end) load();
  }

  bool opens_group() const {
    return done() || (index_ == 0 ? window_.opens_group : piece().opens_group != 0);
  }
  Index row() const { return done() ? window_.rows.end : window_.rows.begin + piece().first_row; }
  Word digest() const { return scramble(row()); }
  Word key() const { return load_bits(at(keys_, window_.key_bytes), window_.key_bytes); }
  const std::byte* partials() const { return at(partials_, partial_bytes_); }

 private:
  const std::byte* at(ConstHostBytes items, Bytes width) const {
    return items.data() + (index_ - held_.begin) * width;
  }

  Piece piece() const {
    Piece piece{};
    std::memcpy(&piece, at(pieces_, size_of<Piece>), sizeof piece);
    return piece;
  }

  // In whole slots of the ring: many readers work at once, and each copy has a fixed cost.
  void bring(HostBytes to, ConstDeviceBytes from) const {
    const Bytes step = staging_.piece_bytes(to.size() * staging_.threads().size());
    const DeviceBytes source(const_cast<std::byte*>(from.data()), from.size());  // only read
    staging_.download_tiles(
        ceil_div(to.size(), step),
        [&](Index tile) {
          const Range part = chunk_of(to.size(), step, tile);
          return Tile{source.subspan(part), part.size(), 1, part.size()};
        },
        [&](Index tile, ConstHostBytes piece) { std::ranges::copy(piece, &to[tile * step]); });
  }

  void load() {
    const Index most = buffer_.size() / (size_of<Piece> + window_.key_bytes + partial_bytes_);
    LADLE_ASSERT(most > 0);
    held_ = {index_, std::min({index_ + most, std::max(end_, index_) + 1, window_.pieces.size()})};
    HostBytes room = buffer_;
    const auto download = [&](ConstDeviceBytes items, Bytes width) {
      const HostBytes to = room.first(held_.size() * width);
      bring(to, items.subspan(held_.begin * width, to.size()));
      room = room.from(to.size());
      return to;
    };
    pieces_ = download(window_.pieces.bytes(), size_of<Piece>);
    keys_ = download(window_.keys, window_.key_bytes);
    partials_ = download(all_partials_, partial_bytes_);
  }

  const WindowPieces& window_;
  ConstDeviceBytes all_partials_;
  Bytes partial_bytes_;
  Staging& staging_;
  HostBytes buffer_;
  Index end_;
  Index index_;
  Range held_;
  ConstHostBytes pieces_;
  ConstHostBytes keys_;
  ConstHostBytes partials_;
};

}  // namespace ladle::sort
