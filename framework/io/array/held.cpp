#include "framework/io/array/held.hpp"

#include <algorithm>
#include <cstdlib>

#include "framework/io/array/named_arrays.hpp"

namespace ladle {
namespace {

bool is_dense(const Shape& shape, const std::vector<Bytes>& strides, Bytes element, Layout layout) {
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const std::size_t axis = layout == Layout::row_major ? shape.size() - 1 - i : i;
    if (shape[axis] > 1 && strides[axis] != element) return false;
    element *= shape[axis];
  }
  return true;
}

class HeldStorage final : public Storage {
 public:
  HeldStorage(Address address, Shape shape, std::vector<Bytes> strides, Bytes element)
      : address_(address),
        shape_(std::move(shape)),
        strides_(std::move(strides)),
        element_(element) {}

  const Address& address() const { return address_; }
  bool lies_in(Layout layout) const { return is_dense(shape_, strides_, element_, layout); }

  bool is_contiguous() const override { return true; }

  void read(const Window& window, ReadContext& /*context*/) const override {
    if (!address_.gpu) return fill_from_strided(window, strides_, address_.data);
    Window ordered = window;
    std::vector<Bytes> strides = strides_;
    if (!lies_in(Layout::row_major)) {
      std::ranges::reverse(ordered.axes);
      std::ranges::reverse(strides);
    }
    fill_by_lines(ordered, strides, [&, gpu = *address_.gpu](std::byte* to, Bytes at, Pitch pitch) {
      copy_with_gpu(gpu, to, address_.data + at, pitch);
    });
  }

 private:
  Address address_;
  Shape shape_;
  std::vector<Bytes> strides_;
  Bytes element_;
};

// Null unless the stored bytes are the array's elements.
const HeldStorage* held_storage(const Array& array) {
  const StoredForm* form = stored_form(array);
  if (form == nullptr || form->type.swapped || !form->type.recodings.empty()) return nullptr;
  return dynamic_cast<const HeldStorage*>(form->storage.get());
}

}  // namespace

FoundArray held_array(ArrayInfo info, StoredType type, Address address,
                      std::vector<Bytes> strides) {
  LADLE_ASSERT(strides.size() == info.shape.size());
  const bool by_columns = info.shape.size() > 1 && info.shape.front() > 1 &&
                          info.shape.back() > 1 &&
                          std::abs(strides.front()) < std::abs(strides.back());
  if (by_columns) info.layout = Layout::column_major;
  const auto storage =
      std::make_shared<HeldStorage>(address, info.shape, std::move(strides), type.type.size);
  LADLE_ASSERT(!address.gpu || element_count(info.shape) == 0 ||
               storage->lies_in(Layout::row_major) || storage->lies_in(Layout::column_major));
  return {std::move(info), std::move(type), storage};
}

Entry open_held(const Source& source) {
  const std::string name = source.file;
  Source plain{source.file, source.path, source.layout};
  plain.select = source.select;
  plain.packed_lower = source.packed_lower;
  plain.held = source.held;
  if (source != plain) {
    fail("{} is in memory, so of a source's keys it takes only `layout`, `select` and `packed`.",
         name);
  }
  const HeldArrays& held = *source.held;
  if (!held.is_table) {
    if (source.path.size() > 1) fail("{} is one array, so it holds no {}.", name, source.path);
    return {
        .kind = Entry::Kind::array, .where = name, .array = make_array(held.arrays.at(0), source)};
  }
  std::map<std::string, Entry::Member> members;
  for (const FoundArray& column : held.arrays) {
    members[column.info.name] = {column.info.name, make_array(column, source)};
  }
  Entry entry = entry_among(members, source.file, source.path.empty() ? "/" : source.path);
  if (source.path.empty()) entry.where = name;
  return entry;
}

ConstDeviceBytes rows_on_device(const Array& array, Range rows, Layout layout,
                                const Device& device) {
  const HeldStorage* storage = held_storage(array);
  if (storage == nullptr || !storage->address().is_on(device) || !storage->lies_in(layout)) {
    return {};
  }
  LADLE_ASSERT(layout == Layout::row_major || rows.size() == array.rows());
  const Bytes width = array.row_bytes();
  return ConstDeviceBytes(storage->address().data, array.rows() * width)
      .subspan(rows.begin * width, rows.size() * width);
}

bool is_held_on_gpu(const Array& array) {
  const HeldStorage* storage = held_storage(array);
  return storage != nullptr && storage->address().gpu.has_value();
}

}  // namespace ladle
