#include "framework/io/array/storage.hpp"

#include <algorithm>
#include <cmath>

namespace ladle {
namespace {

class Contiguous final : public Storage {
 public:
  Contiguous(InputFile file, Bytes offset, Shape shape)
      : file_(std::move(file)), offset_(offset), shape_(std::move(shape)) {}

  void read(const Window& window, ReadContext& context) const override {
    fill_from_file(window, shape_, *context.files().file(file_), offset_);
  }
  bool is_contiguous() const override { return true; }

 private:
  InputFile file_;
  Bytes offset_;
  Shape shape_;
};

// Another storage's elements, arranged differently.
class View final : public Storage {
 public:
  using Read = std::function<void(const Storage&, Window, ReadContext&)>;

  View(StoragePtr inner, Read read) : inner_(std::move(inner)), read_(std::move(read)) {}

  void read(const Window& window, ReadContext& context) const override {
    read_(*inner_, window, context);
  }
  DecodeNeed decode_need(int threads) const override { return inner_->decode_need(threads); }

 private:
  StoragePtr inner_;
  Read read_;
};

void reverse_axes(FoundArray& array) {
  if (array.info.shape.size() < 2) return;
  std::reverse(array.info.shape.begin(), array.info.shape.end());
  array.info.layout = Layout::column_major;
  array.storage = std::make_shared<View>(
      array.storage, [](const Storage& inner, Window window, ReadContext& context) {
        std::reverse(window.axes.begin(), window.axes.end());
        inner.read(window, context);
      });
}

void select(FoundArray& array, Index index) {
  Shape& shape = array.info.shape;
  if (shape.empty() || index < 0 || index >= shape[0]) {
    fail("{} has the shape {}, so it has no index {} to select. Indices start at 0.",
         array.info.where, format_shape(shape), index);
  }
  shape.erase(shape.begin());
  array.info.symmetric = false;
  if (shape.size() < 2) array.info.layout = Layout::row_major;
  array.storage = std::make_shared<View>(
      array.storage, [index](const Storage& inner, Window window, ReadContext& context) {
        window.axes.insert(window.axes.begin(), {{index, index + 1}, 0});
        inner.read(window, context);
      });
}

// Line i of the triangle holds row i up to the diagonal, and so column i down to it.
void read_packed(const Storage& triangle, const Window& window, ReadContext& context) {
  for (const int along : {1, 0}) {
    const Window::Axis lines = window.axes[1 - along];
    const Window::Axis within = window.axes[along];
    for (Index i = lines.range.begin; i < lines.range.end; ++i) {
      const Range part = intersect(within.range, {0, i + along});
      if (part.empty()) continue;
      const Index start = i * (i + 1) / 2;
      triangle.read({{{{start + part.begin, start + part.end}, within.stride}},
                     window.data + (i - lines.range.begin) * lines.stride,
                     window.element},
                    context);
    }
  }
}

void unpack(FoundArray& array) {
  const Shape& shape = array.info.shape;
  const auto order = shape.size() == 1 ? triangle_order(shape[0]) : std::nullopt;
  if (!order) {
    fail(
        "{} has the shape {}, but a packed triangle is a list of n (n + 1) / 2 numbers. "
        "Check its dtype, or leave out `packed`.",
        array.info.where, format_shape(shape));
  }
  array.info.shape = {*order, *order};
  array.info.symmetric = true;
  array.storage = std::make_shared<View>(array.storage, read_packed);
}

class StoredArray final : public Array {
 public:
  StoredArray(ArrayInfo info, StoredForm form) : Array(std::move(info)), form_(std::move(form)) {}

  const StoredForm& form() const { return form_; }

  DecodeNeed decode_need(int threads) const override {
    return element_count(shape()) == 0 ? DecodeNeed{} : form_.storage->decode_need(threads);
  }

  void read(const Box& box, Layout layout, HostBytes to, ReadContext& context) const override {
    if (box.rows.empty() || box.columns.empty()) return;
    LADLE_ASSERT(box.rows.begin >= 0 && box.rows.end <= rows());
    LADLE_ASSERT(box.columns.begin >= 0 && box.columns.end <= columns());
    const Bytes element = type().size;
    to = to.first(box.size() * element);
    const bool by_rows = layout == Layout::row_major;
    Window window{{}, to.data(), element};
    if (!shape().empty()) {
      window.axes.push_back({box.rows, by_rows ? box.columns.size() * element : element});
    }
    read_columns(window, box.columns, columns(), by_rows ? element : box.rows.size() * element,
                 context);
    try {
      form_.type.to_native(to);
    } catch (const Error& error) {
      fail("{} is corrupt in rows {} to {}: {}", info().where, box.rows.begin, box.rows.end - 1,
           error.what());
    }
    context.log().count_read(to.size());
  }

  ArrayPtr widened_like(const Array& other) const override {
    const auto* wider = dynamic_cast<const StoredArray*>(&other);
    if (wider == nullptr || !form_.with_string_bytes) return nullptr;
    if (wider->form_.string_bytes <= form_.string_bytes) return nullptr;
    return form_.with_string_bytes(wider->form_.string_bytes);
  }

 private:
  // `wanted` counts among the `total` elements of the axes that `window` lacks. It is cut into a
  // ragged start, whole steps of the next axis, and a ragged end.
  void read_columns(const Window& window, Range wanted, Index total, Bytes stride,
                    ReadContext& context) const {
    if (window.axes.size() == shape().size()) return form_.storage->read(window, context);
    const Index step = total / shape()[window.axes.size()];
    for (Index at = wanted.begin; at < wanted.end;) {
      const Index first = at / step;
      const Range inner{at % step, std::min(step, wanted.end - first * step)};
      const Index steps = inner.size() == step ? (wanted.end - at) / step : 1;
      Window part = window;
      part.axes.push_back({{first, first + steps}, step * stride});
      part.data += (at - wanted.begin) * stride;
      read_columns(part, inner, step, stride, context);
      at += steps * inner.size();
    }
  }

  StoredForm form_;
};

}  // namespace

StoragePtr contiguous_storage(const InputFile& file, Bytes offset, const Shape& shape,
                              Bytes element) {
  const Bytes end = checked_add(offset, checked_multiply(element_count(shape), element));
  if (end > file.size()) {
    fail(
        "{} is truncated: it has {} bytes, but an array of shape {} needs {}. "
        "Copy or write it again.",
        file.path().string(), file.size(), format_shape(shape), end);
  }
  return std::make_shared<Contiguous>(file, offset, shape);
}

ArrayPtr make_array(const FoundArray& found, const Source& source) {
  FoundArray array = found;
  array.info.type = array.type.type;
  array.info.contiguous = found.storage && found.storage->is_contiguous() && !source.packed_lower;
  if (source.layout ? source.layout == Layout::column_major : array.reversed) reverse_axes(array);
  if (source.select) select(array, *source.select);
  if (source.packed_lower) unpack(array);
  StoredForm form{std::move(array.type), std::move(array.storage), array.string_bytes,
                  std::move(array.with_string_bytes)};
  return std::make_shared<StoredArray>(std::move(array.info), std::move(form));
}

const StoredForm* stored_form(const Array& array) {
  const auto* stored = dynamic_cast<const StoredArray*>(&array);
  return stored != nullptr ? &stored->form() : nullptr;
}

std::optional<Index> triangle_order(Index elements) {
  if (elements > INT64_MAX / 4) return std::nullopt;
  const auto order = static_cast<Index>(std::sqrt(2.0L * static_cast<long double>(elements)));
  if (order * (order + 1) / 2 != elements) return std::nullopt;
  return order;
}

}  // namespace ladle
