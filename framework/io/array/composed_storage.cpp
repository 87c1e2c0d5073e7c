#include "framework/io/array/composed_storage.hpp"

#include <algorithm>
#include <cstring>

namespace ladle {
namespace {

class SideBySide final : public Storage {
 public:
  explicit SideBySide(std::vector<std::pair<StoragePtr, Shape>> columns)
      : columns_(std::move(columns)) {}

  // A read of some rows is in a tile of every column at once.
  DecodeNeed decode_need(int threads) const override {
    DecodeNeed need;
    Bytes whole = 0;
    for (const auto& [storage, shape] : columns_) {
      need = larger_of(need, storage->decode_need(threads));
      whole = checked_add(whole, checked_multiply(element_count(shape), size_of<double>));
    }
    need.useful += whole;
    return need;
  }

  void read(const Window& window, ReadContext& context) const override {
    Index first = 0;
    for (const auto& [storage, shape] : columns_) {
      const Range own{first, first + (shape.size() > 1 ? shape[1] : 1)};
      first = own.end;
      if (intersect(own, window.axes[1].range).empty()) continue;
      Window part = window.clipped(1, own);
      part.axes[1].range = shifted(part.axes[1].range, -own.begin);
      part.axes.resize(shape.size());
      storage->read(part, context);
    }
  }

 private:
  std::vector<std::pair<StoragePtr, Shape>> columns_;
};

class Constant final : public Storage {
 public:
  explicit Constant(std::vector<std::byte> element) : element_(std::move(element)) {}

  void read(const Window& window, ReadContext& /*context*/) const override {
    fill(window, 0, window.data);
  }

 private:
  void fill(const Window& window, std::size_t axis, std::byte* to) const {
    if (axis == window.axes.size()) {
      std::memcpy(to, element_.data(), element_.size());
      return;
    }
    for (Index i = 0; i < window.axes[axis].range.size(); ++i) {
      fill(window, axis + 1, to + i * window.axes[axis].stride);
    }
  }

  std::vector<std::byte> element_;
};

}  // namespace

void JoinedStorage::append(StoragePtr part, Index rows) {
  parts_.push_back(std::move(part));
  starts_.push_back(checked_add(starts_.back(), rows));
}

DecodeNeed JoinedStorage::decode_need(int threads) const {
  DecodeNeed most;
  for (Index i = 0; i < parts(); ++i) {
    if (starts_[i] == starts_[i + 1]) continue;
    most = larger_of(most, parts_[i]->decode_need(threads));
  }
  return most;
}

void JoinedStorage::read(const Window& window, ReadContext& context) const {
  const Range wanted = window.axes[0].range;
  auto i = std::upper_bound(starts_.begin(), starts_.end(), wanted.begin) - starts_.begin() - 1;
  for (; starts_[i] < wanted.end; ++i) {
    Window part = window.clipped(0, {starts_[i], starts_[i + 1]});
    part.axes[0].range = shifted(part.axes[0].range, -starts_[i]);
    if (!part.axes[0].range.empty()) parts_[i]->read(part, context);
  }
}

StoragePtr side_by_side(std::vector<std::pair<StoragePtr, Shape>> columns) {
  return std::make_shared<SideBySide>(std::move(columns));
}

StoragePtr constant_storage(std::vector<std::byte> element) {
  return std::make_shared<Constant>(std::move(element));
}

}  // namespace ladle
