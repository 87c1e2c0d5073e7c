#include "framework/io/array/window.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace ladle {
namespace {

// Reading this much that is not wanted costs about as much as another system call.
constexpr Bytes gap_worth_reading = 4 * KiB;
constexpr Bytes buffer_bytes = 128 * KiB;
// A transposing read gathers at least half this many runs, so that it fills whole cache lines.
constexpr Index runs_in_buffer = 32;

// One loop of a strided copy.
struct Loop {
  Index count = 1;
  Bytes from = 0;
  Bytes to = 0;
};

// Loops around a copy of `unit` contiguous bytes, the source's slowest first.
struct Copy {
  std::vector<Loop> loops;
  Bytes unit = 0;
  Bytes offset = 0;  // in the source
  std::byte* to = nullptr;
};

// Drops axes of one element, and joins those that are contiguous on both sides.
Copy plan_strided_copy(const Window& window, const std::vector<Bytes>& strides) {
  LADLE_ASSERT(window.axes.size() == strides.size());
  Copy copy{.unit = window.element, .to = window.data};
  for (std::size_t axis = strides.size(); axis-- > 0;) {
    const Range range = window.axes[axis].range;
    const Bytes stride = strides[axis];
    copy.offset += range.begin * stride;
    if (range.size() == 1) continue;
    const Loop loop{range.size(), stride, window.axes[axis].stride};
    const Loop inner = copy.loops.empty() ? Loop{copy.unit, 1, 1} : copy.loops.front();
    if (loop.from == inner.count * inner.from && loop.to == inner.count * inner.to) {
      (copy.loops.empty() ? copy.unit : copy.loops.front().count) *= loop.count;
    } else {
      copy.loops.insert(copy.loops.begin(), loop);
    }
  }
  return copy;
}

Copy plan_copy(const Window& window, const Shape& shape) {
  LADLE_ASSERT(window.axes.size() == shape.size());
  std::vector<Bytes> strides(shape.size());
  Bytes stride = window.element;
  for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    const Range range = window.axes[axis].range;
    LADLE_ASSERT(range.begin >= 0 && !range.empty() && range.end <= shape[axis]);
    strides[axis] = stride;
  }
  return plan_strided_copy(window, strides);
}

template <class Body>
void run_loops(const Loop* first, const Loop* last, Bytes from, Bytes to, const Body& body) {
  if (first == last) return body(from, to);
  for (Index i = 0; i < first->count; ++i) {
    run_loops(first + 1, last, from + i * first->from, to + i * first->to, body);
  }
}

// In strips, so that a transposition uses each cache line that it touches while that is cached.
template <Bytes FixedUnit>
void copy_plane(Loop outer, Loop inner, Bytes unit, const std::byte* from, std::byte* to) {
  constexpr Index strip = 32;
  for (Index first = 0; first < inner.count; first += strip) {
    const Index last = std::min(inner.count, first + strip);
    for (Index i = 0; i < outer.count; ++i) {
      for (Index j = first; j < last; ++j) {
        std::memcpy(to + i * outer.to + j * inner.to, from + i * outer.from + j * inner.from,
                    FixedUnit != 0 ? FixedUnit : unit);
      }
    }
  }
}

void copy_memory(std::vector<Loop> loops, Bytes unit, const std::byte* from, std::byte* to) {
  std::sort(loops.begin(), loops.end(), [](Loop a, Loop b) { return a.to > b.to; });
  while (loops.size() < 2) loops.insert(loops.begin(), Loop{});
  const auto plane = unit == 4    ? copy_plane<4>
                     : unit == 8  ? copy_plane<8>
                     : unit == 16 ? copy_plane<16>
                                  : copy_plane<0>;
  const Loop* const last_two = &loops[loops.size() - 2];
  run_loops(loops.data(), last_two, 0, 0, [&](Bytes source, Bytes target) {
    plane(last_two[0], last_two[1], unit, from + source, to + target);
  });
}

// Reads runs of the file, small gaps and all, into a buffer, and copies from there.
void gather(const File& file, Copy copy, std::byte* buffer) {
  std::size_t outer = copy.loops.size();  // the loops before this one step from run to run
  Bytes run = copy.unit;
  for (; outer > 0 && copy.loops[outer - 1].from - run <= gap_worth_reading; --outer) {
    run += (copy.loops[outer - 1].count - 1) * copy.loops[outer - 1].from;
  }
  Index runs = 1;
  for (std::size_t i = 0; i < outer; ++i) runs *= copy.loops[i].count;

  if (runs * run > buffer_bytes) {
    const bool fewer_runs = runs > runs_in_buffer || run == copy.unit;
    Loop& loop = *std::find_if(copy.loops.begin() + (fewer_runs ? 0 : outer), copy.loops.end(),
                               [](Loop candidate) { return candidate.count > 1; });
    const Index count = std::exchange(loop.count, loop.count / 2);
    gather(file, copy, buffer);
    copy.offset += loop.count * loop.from;
    copy.to += loop.count * loop.to;
    loop.count = count - loop.count;
    return gather(file, std::move(copy), buffer);
  }

  std::byte* next = buffer;
  run_loops(copy.loops.data(), copy.loops.data() + outer, copy.offset, 0, [&](Bytes from, Bytes) {
    file.read(from, {std::exchange(next, next + run), run});
  });
  for (Bytes stride = run; outer-- > 0; stride *= copy.loops[outer].count) {
    copy.loops[outer].from = stride;
  }
  copy_memory(std::move(copy.loops), copy.unit, buffer, copy.to);
}

void visit_tiles(const Window& window, const Shape& tile, std::size_t axis, Shape& origin,
                 const std::function<void(const Shape&, const Window&)>& visit) {
  if (axis == tile.size()) return visit(origin, window);
  const Range range = window.axes[axis].range;
  for (Index first = round_down(range.begin, tile[axis]); first < range.end; first += tile[axis]) {
    Window part = window.clipped(axis, {first, first + tile[axis]});
    part.axes[axis].range.begin -= first;
    part.axes[axis].range.end -= first;
    origin[axis] = first;
    visit_tiles(part, tile, axis + 1, origin, visit);
  }
}

}  // namespace

Window Window::clipped(std::size_t axis, Range range) const {
  Window part = *this;
  part.axes[axis].range = intersect(axes[axis].range, range);
  part.data += (part.axes[axis].range.begin - axes[axis].range.begin) * axes[axis].stride;
  return part;
}

Window dense_window(const Shape& shape, Bytes element, std::byte* data) {
  Window window{std::vector<Window::Axis>(shape.size()), data, element};
  Bytes stride = element;
  for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    window.axes[axis] = {{0, shape[axis]}, stride};
  }
  return window;
}

void for_each_tile(const Window& window, const Shape& tile,
                   const std::function<void(const Shape&, const Window&)>& visit) {
  Shape origin(tile.size());
  visit_tiles(window, tile, 0, origin, visit);
}

Shape contiguous_tile(const Shape& shape, Index most) {
  Shape tile(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; most /= tile[axis]) {
    tile[axis] = std::max<Index>(1, std::min(most, shape[axis]));
  }
  return tile;
}

Index position_of(const Shape& index, const Shape& shape) {
  Index position = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    position = position * shape[axis] + index[axis];
  }
  return position;
}

void fill_from_memory(const Window& window, const Shape& shape, const std::byte* array) {
  Copy copy = plan_copy(window, shape);
  copy_memory(std::move(copy.loops), copy.unit, array + copy.offset, copy.to);
}

void fill_from_strided(const Window& window, const std::vector<Bytes>& strides,
                       const std::byte* array) {
  // The axis that is fastest in the array goes last, where it can join the unit.
  Window ordered = window;
  std::vector<Bytes> steps = strides;
  if (steps.size() > 1 && std::abs(steps.front()) < std::abs(steps.back())) {
    std::ranges::reverse(ordered.axes);
    std::ranges::reverse(steps);
  }
  Copy copy = plan_strided_copy(ordered, steps);
  copy_memory(std::move(copy.loops), copy.unit, array + copy.offset, copy.to);
}

// A tile at a time, through a buffer, since a fetch cannot transpose.
void fill_by_lines(const Window& window, const std::vector<Bytes>& strides,
                   const std::function<void(std::byte*, Bytes, Pitch)>& fetch) {
  Window from_zero = window;
  Shape sizes;
  Bytes start = 0;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    Range& range = from_zero.axes[axis].range;
    start += range.begin * strides[axis];
    sizes.push_back(range.size());
    range = {0, range.size()};
  }
  const Shape tile = contiguous_tile(sizes, 4 * buffer_bytes / window.element);
  std::vector<std::byte> buffer(element_count(tile) * window.element);
  for_each_tile(from_zero, tile, [&](const Shape& origin, const Window& part) {
    Bytes offset = start;
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
      sizes[axis] = part.axes[axis].range.size();
      offset += origin[axis] * strides[axis];
    }
    Copy copy = plan_strided_copy(dense_window(sizes, window.element, buffer.data()), strides);
    if (copy.loops.empty()) copy.loops.push_back({1, copy.unit, copy.unit});
    const Loop& lines = copy.loops.back();
    run_loops(copy.loops.data(), &lines, offset, 0, [&](Bytes from, Bytes to) {
      fetch(buffer.data() + to, from, {copy.unit, lines.count, lines.to, lines.from});
    });
    fill_from_memory(part, sizes, buffer.data());
  });
}

void fill_from_file(const Window& window, const Shape& shape, const File& file, Bytes offset) {
  Copy copy = plan_copy(window, shape);
  copy.offset += offset;
  // The buffer pays only where it saves system calls, or keeps tiny pieces together.
  const bool far_apart =
      !copy.loops.empty() && copy.loops.back().from - copy.unit > gap_worth_reading;
  if (copy.loops.empty() || copy.unit >= buffer_bytes / 4 || (far_apart && copy.unit >= 256)) {
    const Loop* const loops = copy.loops.data();
    return run_loops(loops, loops + copy.loops.size(), copy.offset, 0, [&](Bytes from, Bytes to) {
      file.read(from, {copy.to + to, copy.unit});
    });
  }
  std::array<std::byte, buffer_bytes> buffer;
  gather(file, std::move(copy), buffer.data());
}

}  // namespace ladle
