#pragma once

#include <cstring>

#include "framework/io/array/dataset.hpp"
#include "framework/io/formats/hdf5/library/types.hpp"

namespace ladle::hdf5 {

inline bool has_attribute(hid_t object, const std::string& name) {
  return check(H5Aexists(object, name.c_str())) != 0;
}

// An open attribute.
class StoredAttribute {
 public:
  StoredAttribute(hid_t object, const std::string& name)
      : id_(H5Aopen(object, name.c_str(), H5P_DEFAULT)),
        type_(H5Tcopy(Id(H5Aget_type(id_)))),  // a copy, as a named type belongs to its file
        space_(H5Aget_space(id_)),
        count_(element_count(shape_of(space_))) {}

  const Id& type() const { return type_; }
  const Id& space() const { return space_; }
  H5T_class_t kind() const { return check(H5Tget_class(type_)); }
  Index count() const { return count_; }
  bool has_references() const { return hdf5::has_references(type_); }
  bool has_pointers() const { return hdf5::has_pointers(type_); }

  // Calls use(bytes) with the values in their own type.
  template <class Use>
  void read(Use use) const {
    std::string bytes(checked_multiply(count_, static_cast<Bytes>(H5Tget_size(type_))), '\0');
    if (count_ > 0) check(H5Aread(id_, type_, bytes.data()));
    use(bytes);
    if (count_ > 0 && has_pointers()) reclaim(type_, space_, bytes.data());
  }

  std::optional<AttributeValue> value() const {
    if (kind() == H5T_INTEGER) return one_or_all(numbers<std::int64_t>(H5T_NATIVE_INT64));
    if (kind() == H5T_FLOAT) return one_or_all(numbers<double>(H5T_NATIVE_DOUBLE));
    if (kind() == H5T_STRING) return one_or_all(texts());
    return std::nullopt;
  }

  template <class T>
  std::vector<T> numbers(hid_t as) const {
    std::vector<T> values(count_);
    if (count_ > 0) check(H5Aread(id_, as, values.data()));
    return values;
  }

  std::vector<std::string> texts() const {
    std::vector<std::string> values;
    const bool variable = has_pointers();
    const std::size_t size = H5Tget_size(type_);
    read([&](const std::string& bytes) {
      for (std::size_t at = 0; at < bytes.size(); at += size) {
        const char* text = bytes.data() + at;
        if (variable) std::memcpy(&text, bytes.data() + at, sizeof text);
        if (text == nullptr) text = "";
        values.emplace_back(text, variable ? std::strlen(text) : strnlen(text, size));
      }
    });
    return values;
  }

 private:
  template <class T>
  AttributeValue one_or_all(std::vector<T> values) const {
    if (shape_of(space_).empty()) return std::move(values[0]);
    return values;
  }

  Id id_;
  Id type_;
  Id space_;
  Index count_;
};

}  // namespace ladle::hdf5
