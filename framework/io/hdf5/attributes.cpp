#include "framework/io/hdf5/attributes.hpp"

#include <cstring>
#include <map>
#include <set>

#include "framework/io/hdf5/driver.hpp"
#include "framework/io/hdf5/types.hpp"

namespace ladle {
namespace hdf5 {
namespace {

std::vector<std::string> attribute_names(hid_t object) {
  std::vector<std::string> names;
  const auto visit = [](hid_t, const char* name, const H5A_info_t*, void* found) -> herr_t {
    static_cast<std::vector<std::string>*>(found)->emplace_back(name);
    return 0;
  };
  check(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, nullptr, visit, &names));
  return names;
}

// An open attribute.
class Stored {
 public:
  Stored(hid_t object, const std::string& name)
      : id_(H5Aopen(object, name.c_str(), H5P_DEFAULT)),
        type_(H5Tcopy(Id(H5Aget_type(id_)))),  // a copy, as a named type belongs to its file
        space_(H5Aget_space(id_)),
        count_(element_count(shape_of(space_))) {}

  const Id& type() const { return type_; }
  const Id& space() const { return space_; }
  bool has_references() const { return check(H5Tdetect_class(type_, H5T_REFERENCE)) != 0; }
  bool has_pointers() const {
    return check(H5Tdetect_class(type_, H5T_VLEN)) != 0 || has_variable_strings(type_);
  }

  // Calls use(bytes) with the values in their own type.
  template <class Use>
  void read(Use use) const {
    std::string bytes(checked_multiply(count_, static_cast<Bytes>(H5Tget_size(type_))), '\0');
    if (count_ > 0) check(H5Aread(id_, type_, bytes.data()));
    use(bytes);
    if (count_ > 0) reclaim(type_, space_, bytes.data());
  }

  std::optional<AttributeValue> value() const {
    const H5T_class_t kind = check(H5Tget_class(type_));
    if (kind == H5T_INTEGER) return one_or_all(numbers<std::int64_t>(H5T_NATIVE_INT64));
    if (kind == H5T_FLOAT) return one_or_all(numbers<double>(H5T_NATIVE_DOUBLE));
    if (kind == H5T_STRING) return one_or_all(texts());
    return std::nullopt;
  }

 private:
  template <class T>
  AttributeValue one_or_all(std::vector<T> values) const {
    if (shape_of(space_).empty()) return std::move(values[0]);
    return values;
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

  Id id_;
  Id type_;
  Id space_;
  Index count_;
};

bool has_attribute(hid_t object, const std::string& name) {
  return check(H5Aexists(object, name.c_str())) != 0;
}

void replace(hid_t object, const std::string& name, hid_t type, hid_t space, hid_t values_type,
             const void* values) {
  if (has_attribute(object, name)) check(H5Adelete(object, name.c_str()));
  const Id attribute(H5Acreate2(object, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT));
  if (check(H5Sget_simple_extent_npoints(space)) > 0) {
    check(H5Awrite(attribute, values_type, values));
  }
}

template <class T>
bool survives(hid_t own, hid_t other, const std::vector<T>& values) {
  const H5T_class_t kind = check(H5Tget_class(other));
  if ((kind != H5T_INTEGER && kind != H5T_FLOAT) || H5Tget_size(other) > sizeof(T)) return false;
  if (values.empty()) return true;
  std::vector<T> returned = values;
  check(H5Tconvert(own, other, values.size(), returned.data(), nullptr, H5P_DEFAULT));
  check(H5Tconvert(other, own, values.size(), returned.data(), nullptr, H5P_DEFAULT));
  return returned == values;
}

template <class T>
void set_values(hid_t object, const std::string& name, const std::vector<T>& values, bool scalar) {
  Id space = make_space(scalar ? Shape{} : Shape{std::ssize(values)});
  if constexpr (std::is_same_v<T, std::string>) {
    std::vector<const char*> texts;
    texts.reserve(values.size());
    for (const std::string& value : values) texts.push_back(value.c_str());
    const Id type = text_type();
    replace(object, name, type, space, type, texts.data());
  } else {
    // The programs that read a copied header expect its attributes in their types and shapes.
    const hid_t own = std::is_same_v<T, double> ? H5T_NATIVE_DOUBLE : H5T_NATIVE_INT64;
    Id type(H5Tcopy(own));
    if (has_attribute(object, name)) {
      const Stored old(object, name);
      if (survives(own, old.type(), values)) type = Id(H5Tcopy(old.type()));
      if (element_count(shape_of(old.space())) == std::ssize(values)) {
        space = Id(H5Scopy(old.space()));
      }
    }
    replace(object, name, type, space, own, values.data());
  }
}

template <class T>
void set_values(hid_t object, const std::string& name, const T& value, bool) {
  set_values(object, name, std::vector<T>{value}, true);
}

// The attributes of `path` and of all below it, by name, in a form that compares.
std::map<std::string, AttributeValue> attributes_below(const Path& file, const std::string& path) {
  const Session session(fmt::format("read the attributes of {}:{}", file.string(), path));
  std::map<std::string, AttributeValue> found;
  const Id top = open_object(open_file(file), path);
  if (top.empty()) return found;
  std::vector<std::string> members;
  if (H5Iget_type(top) == H5I_GROUP) members = link_names(top, true);
  members.emplace_back(".");
  for (const std::string& member : members) {
    const Id object = Id::unless_failed(H5Oopen(top, member.c_str(), H5P_DEFAULT));
    if (object.empty()) continue;  // a link that dangles
    for (const std::string& name : attribute_names(object)) {
      const Stored stored(object, name);
      AttributeValue& value = found[member == "." ? name : fmt::format("{}/{}", member, name)];
      if (!stored.has_pointers()) {
        if (!stored.has_references()) stored.read([&](const std::string& bytes) { value = bytes; });
      } else if (const auto texts = stored.value()) {
        value = *texts;
      }
    }
  }
  return found;
}

}  // namespace

std::optional<AttributeValue> get_attribute(hid_t object, const std::string& name) {
  if (!has_attribute(object, name)) return std::nullopt;
  return Stored(object, name).value();
}

void set_attribute(hid_t object, const std::string& name, const AttributeValue& value) {
  std::visit([&](const auto& values) { set_values(object, name, values, false); }, value);
}

std::vector<std::string> copy_attributes(hid_t from, hid_t to) {
  std::vector<std::string> dropped;
  for (const std::string& name : attribute_names(from)) {
    const Stored stored(from, name);
    if (stored.has_references()) {
      dropped.push_back(name);
      continue;
    }
    stored.read([&](const std::string& bytes) {
      replace(to, name, stored.type(), stored.space(), stored.type(), bytes.data());
    });
  }
  return dropped;
}

Id text_type() {
  Id type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, H5T_VARIABLE));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  return type;
}

}  // namespace hdf5

std::optional<AttributeValue> read_attribute(const ObjectName& object, const std::string& name) {
  if (object.empty()) return std::nullopt;
  const hdf5::Session session(
      fmt::format("read the attribute {} of {}:{}", name, object.file.string(), object.path));
  const hdf5::Id opened = hdf5::open_object(hdf5::open_file(object.file), object.path);
  return opened.empty() ? std::nullopt : hdf5::get_attribute(opened, name);
}

std::vector<std::string> differing_attributes(const std::vector<Path>& files,
                                              const std::string& path) {
  if (files.size() < 2) return {};
  const auto first = hdf5::attributes_below(files[0], path);
  std::set<std::string> differing;
  const auto note_changes = [&](const auto& from, const auto& to) {
    for (const auto& [name, value] : from) {
      const auto other = to.find(name);
      if (other == to.end() || other->second != value) differing.insert(name);
    }
  };
  for (std::size_t i = 1; i < files.size(); ++i) {
    const auto next = hdf5::attributes_below(files[i], path);
    note_changes(first, next);
    note_changes(next, first);
  }
  return {differing.begin(), differing.end()};
}

}  // namespace ladle
