#pragma once

#include <cstddef>
#include <type_traits>
#include <vector>

#include "framework/core/error.hpp"
#include "framework/core/size.hpp"

namespace ladle {

enum class Space { host, device };

// A view of elements in one memory space. The space is part of the type, so that a device pointer
// cannot reach host code, even on the CPU back end, where it would work.
template <class T, Space S>
class Span {
  template <class U>
  using LikeT = std::conditional_t<std::is_const_v<T>, const U, U>;
  using Element = std::remove_const_t<T>;
  static constexpr bool on_host = S == Space::host;

 public:
  Span() = default;
  Span(T* data, Index size) : data_(data), size_(size) {}
  template <class U>
  Span(Span<U, S> other) requires std::is_same_v<T, const U> : Span(other.data(), other.size()) {}
  Span(LikeT<std::vector<Element>>& values) requires on_host
      : Span(values.data(), static_cast<Index>(values.size())) {}

  T* data() const { return data_; }
  Index size() const { return size_; }
  Bytes size_bytes() const { return size_ * size_of<T>; }
  bool empty() const { return size_ == 0; }

  Span subspan(Index offset, Index count) const {
    LADLE_ASSERT(offset >= 0 && count >= 0 && count <= size_ - offset);
    // A sizing arena's spans have no address.
    return {data_ == nullptr ? nullptr : data_ + offset, count};
  }
  Span subspan(Range range) const { return subspan(range.begin, range.size()); }
  Span first(Index count) const { return subspan(0, count); }
  Span from(Index offset) const { return subspan(offset, size_ - offset); }

  // The same memory, as whole elements of another type.
  template <class U>
  Span<LikeT<U>, S> as() const {
    return {reinterpret_cast<LikeT<U>*>(data_), size_bytes() / size_of<U>};
  }
  Span<LikeT<std::byte>, S> bytes() const { return as<std::byte>(); }

  T& operator[](Index index) const requires on_host { return data_[index]; }
  T* begin() const requires on_host { return data_; }
  T* end() const requires on_host { return data_ + size_; }

 private:
  T* data_ = nullptr;
  Index size_ = 0;
};

template <class T>
using HostSpan = Span<T, Space::host>;
template <class T>
using DeviceSpan = Span<T, Space::device>;

using HostBytes = HostSpan<std::byte>;
using DeviceBytes = DeviceSpan<std::byte>;
using ConstHostBytes = HostSpan<const std::byte>;
using ConstDeviceBytes = DeviceSpan<const std::byte>;

// The bytes of one object.
template <class T>
requires std::is_trivially_copyable_v<T>
auto bytes_of(T& object) { return HostSpan<T>(&object, 1).bytes(); }

}  // namespace ladle
