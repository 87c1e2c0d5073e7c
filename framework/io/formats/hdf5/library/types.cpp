#include "framework/io/formats/hdf5/library/types.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <memory>

#include "framework/core/text.hpp"
#include "framework/io/elements/meaning.hpp"
#include "framework/io/elements/shared.hpp"

namespace ladle::hdf5 {
namespace {

using Kind = ElementType::Kind;

static_assert(std::endian::native == std::endian::little);

Id copy(hid_t type) { return Id(H5Tcopy(type)); }
Bytes size_of_type(hid_t type) { return static_cast<Bytes>(H5Tget_size(type)); }
bool is_big_endian(hid_t type) { return H5Tget_order(type) == H5T_ORDER_BE; }

std::string encode(hid_t type) {
  size_t size = 0;
  check(H5Tencode(type, nullptr, &size));
  std::string bytes(size, '\0');
  check(H5Tencode(type, bytes.data(), &size));
  return bytes;
}

Id decode(const std::string& bytes) {
#if H5_VERSION_GE(2, 0, 0)
  return Id(H5Tdecode2(bytes.data(), bytes.size()));
#else
  return Id(H5Tdecode(bytes.data()));
#endif
}

std::string member_name(hid_t type, unsigned member) {
  const std::unique_ptr<char, herr_t (*)(void*)> name(H5Tget_member_name(type, member),
                                                      H5free_memory);
  if (!name) Session::fail_task();
  return name.get();
}

Id integer_type(Bytes size, bool is_signed) {
  Id type = copy(is_signed ? H5T_STD_I8LE : H5T_STD_U8LE);
  check(H5Tset_size(type, size));
  check(H5Tset_precision(type, 8 * size));
  return type;
}

Id float_type(Bytes size) {
  Id type = copy(size == 8 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE);
  if (size == 2) {
    check(H5Tset_fields(type, 15, 10, 5, 0, 10));
    check(H5Tset_size(type, 2));
    check(H5Tset_ebias(type, 15));
  }
  return type;
}

Id compound_type(Bytes size, const std::vector<Field>& fields) {
  Id type(H5Tcreate(H5T_COMPOUND, size));
  for (const Field& field : fields) {
    Id member = to_hdf5(field.type);
    if (!field.shape.empty()) {
      member = Id(H5Tarray_create2(member, field.shape.size(), to_sizes(field.shape).data()));
    }
    check(H5Tinsert(type, field.name.c_str(), field.offset, member));
  }
  return type;
}

// Null if Ladle can hold elements of that class.
const char* refusal_of(hid_t type) {
  switch (check(H5Tget_class(type))) {
    case H5T_VLEN:
      return "its elements are lists of varying length. Save their values and offsets apart.";
    case H5T_REFERENCE:
      return "its elements are references to other objects, as in a MATLAB cell array.";
    default:
      return nullptr;
  }
}

// Works out the type that Ladle holds a file's type in.
class Reading {
 public:
  explicit Reading(Bytes string_bytes, bool by_pytables = false)
      : string_bytes_(string_bytes), by_pytables_(by_pytables) {}

  bool needs_library() const { return needs_library_; }
  const std::map<std::string, std::string>& unreadable() const { return unreadable_; }

  StoredType of(hid_t type) {
    switch (check(H5Tget_class(type))) {
      case H5T_INTEGER:
        return of_integer(type);
      case H5T_FLOAT:
        return of_float(type);
      case H5T_ENUM:
        return of_enum(type);
      case H5T_BITFIELD:
        return of_bits(type);
      case H5T_TIME:
        return of_time(type);
      case H5T_STRING:
        return of_string(type);
      case H5T_COMPOUND:
        return of_compound(type);
#if H5_VERSION_GE(2, 0, 0)
      case H5T_COMPLEX:
        return of_complex(type);
#endif
      default:
        if (const char* reason = refusal_of(type)) fail("{}", reason);
        return as_it_is(type, Kind::opaque);
    }
  }

 private:
  static StoredType as_it_is(hid_t type, Kind kind) {
    return {{kind, size_of_type(type), {}, encode(copy(type))}};
  }

  StoredType of_number(hid_t type, const ElementType& held) {
    const Id little = copy(type);
    check(H5Tset_order(little, H5T_ORDER_LE));
    const bool plain =
        H5Tget_order(type) != H5T_ORDER_VAX && check(H5Tequal(little, to_hdf5(held)));
    needs_library_ |= !plain;
    return with_byte_order(held, is_big_endian(type));
  }

  StoredType of_integer(hid_t type) {
    if (size_of_type(type) > 8) return as_it_is(type, Kind::opaque);
    const Kind kind =
        H5Tget_sign(type) == H5T_SGN_2 ? Kind::signed_integer : Kind::unsigned_integer;
    return of_number(type, {kind, static_cast<Bytes>(std::bit_ceil(H5Tget_size(type)))});
  }

  StoredType of_float(hid_t type) {
    const Bytes size = size_of_type(type);
    if (size > 8) return as_it_is(type, Kind::opaque);
    const bool half = size == 2 && H5Tget_ebias(type) == 15;
    return of_number(type, {Kind::floating, half ? 2 : size <= 4 ? 4 : 8});
  }

  StoredType of_enum(hid_t type) {
    const Id base(H5Tget_super(type));
    StoredType stored = of_integer(base);
    if (stored.type.kind == Kind::opaque) return as_it_is(type, Kind::opaque);
    const Id held_base = to_hdf5(stored.type);
    const Id held(H5Tenum_create(held_base));
    for (int member = 0; member < check(H5Tget_nmembers(type)); ++member) {
      std::int64_t value = 0;
      check(H5Tget_member_value(type, member, &value));
      check(H5Tconvert(base, held_base, 1, &value, nullptr, H5P_DEFAULT));
      check(H5Tenum_insert(held, member_name(type, member).c_str(), &value));
    }
    stored.type.hdf5_type = encode(held);
    return stored;
  }

  // PyTables keeps booleans so.
  static StoredType of_bits(hid_t type) {
    const Bytes size = size_of_type(type);
    if (size > 8 || !std::has_single_bit(H5Tget_size(type))) return as_it_is(type, Kind::opaque);
    const Id little = copy(type);
    check(H5Tset_order(little, H5T_ORDER_LE));
    return with_byte_order(as_it_is(little, Kind::unsigned_integer).type, is_big_endian(type));
  }

  // HDF5 leaves their meaning open. PyTables packs seconds and microseconds into the wide one.
  StoredType of_time(hid_t type) const {
    StoredType time = of_bits(type);
    if (!time.type.is_integer()) return time;
    time.type.kind = Kind::signed_integer;
    if (by_pytables_ && time.type.size == size_of<double>) {
      time.type = element_type_of<double>();
      time.recodings = {{StoredType::Recoding::From::timeval, 0, size_of<double>}};
    }
    return time;
  }

  StoredType of_string(hid_t type) {
    if (check(H5Tis_variable_str(type)) == 0) return as_it_is(type, Kind::string);
    needs_library_ = true;
    const Id held = copy(H5T_C_S1);
    check(H5Tset_cset(held, check(H5Tget_cset(type))));
    check(H5Tset_strpad(held, string_bytes_ == 0 ? H5T_STR_NULLTERM : H5T_STR_NULLPAD));
    check(H5Tset_size(held, string_bytes_ == 0 ? H5T_VARIABLE : string_bytes_));
    return as_it_is(held, string_bytes_ == 0 ? Kind::opaque : Kind::string);
  }

  [[maybe_unused]] StoredType of_complex(hid_t type) {
    const Id part(H5Tget_super(type));
    const Bytes size = size_of_type(part);
    if (size != 4 && size != 8) return as_it_is(type, Kind::opaque);
    return with_byte_order({Kind::complex, 2 * size}, is_big_endian(part));
  }

  // Members keep their places, and so the padding, unless one of them changes its size.
  StoredType of_compound(hid_t type) {
    StoredType record{{Kind::record, size_of_type(type)}};
    bool resized = false;
    for (int member = 0; member < check(H5Tget_nmembers(type)); ++member) {
      Field field{member_name(type, member),
                  static_cast<Bytes>(H5Tget_member_offset(type, member))};
      const Id inner = innermost_type(Id(H5Tget_member_type(type, member)), field.shape);
      if (const char* reason = refusal_of(inner)) {
        unreadable_[path_ + field.name] = reason;
        resized = needs_library_ = true;
        continue;
      }
      const std::string outer = std::exchange(path_, path_ + field.name + "/");
      const StoredType stored = of(inner);
      path_ = outer;
      resized |= stored.type.size != size_of_type(inner) || has_variable_strings(inner);
      add_field(record, std::move(field), stored);
    }
    if (resized && record.type.fields.empty()) fail("{}", unreadable_.rbegin()->second);
    if (resized) pack(record.type);
    recognise_complex(record.type);
    return record;
  }

  static void pack(ElementType& record) {
    record.size = 0;
    for (Field& field : record.fields) {
      field.offset = record.size;
      record.size += checked_multiply(element_count(field.shape), field.type.size);
    }
  }

  void recognise_complex(ElementType& record) {
    auto fields = record.fields;
    const auto is_part = [&](const Field& field) {
      return field.type.kind == Kind::floating && field.shape.empty() && field.type.size >= 4 &&
             field.type.size == fields[0].type.size;
    };
    if (fields.size() != 2 || !is_part(fields[0]) || !is_part(fields[1])) return;
    if (lower_case(fields[0].name).starts_with('i')) std::swap(fields[0], fields[1]);
    const std::string names = lower_case(fields[0].name + "," + fields[1].name);
    if (names != "r,i" && names != "real,imag" && names != "re,im") return;
    const Bytes part = fields[0].type.size;
    needs_library_ |= record.size != 2 * part || fields[0].offset != 0;
    fields[0].offset = 0;
    fields[1].offset = part;
    record = {Kind::complex, 2 * part, {}, encode(compound_type(2 * part, fields))};
  }

  Bytes string_bytes_;
  bool by_pytables_;
  bool needs_library_ = false;
  std::string path_;  // of the record that is being read, within the outermost
  std::map<std::string, std::string> unreadable_;
};

}  // namespace

Id to_hdf5(const ElementType& type) {
  if (!type.hdf5_type.empty()) return decode(type.hdf5_type);
  switch (type.kind) {
    case Kind::signed_integer:
    case Kind::unsigned_integer:
      return integer_type(type.size, type.kind == Kind::signed_integer);
    case Kind::floating:
      return float_type(type.size);
    case Kind::complex: {
      const ElementType part{Kind::floating, type.size / 2};
      return compound_type(type.size, {{"r", 0, part}, {"i", part.size, part}});
    }
    case Kind::string: {
      Id text = copy(H5T_C_S1);
      check(H5Tset_size(text, type.size));
      check(H5Tset_strpad(text, H5T_STR_NULLPAD));
      return text;
    }
    case Kind::record:
      return compound_type(type.size, type.fields);
    case Kind::opaque:
      break;
  }
  return Id(H5Tcreate(H5T_OPAQUE, type.size));
}

std::optional<StoredType> stored_type(hid_t file_type, bool by_pytables) {
  Reading reading(0, by_pytables);
  StoredType stored = reading.of(file_type);
  if (reading.needs_library()) return std::nullopt;
  return stored;
}

ElementType converted_type(hid_t file_type, Bytes string_bytes) {
  return Reading(string_bytes).of(file_type).type;
}

std::map<std::string, std::string> unreadable_fields(hid_t file_type) {
  Reading reading(0);
  reading.of(file_type);
  return reading.unreadable();
}

Id innermost_type(hid_t type, Shape& shape) {
  if (check(H5Tget_class(type)) != H5T_ARRAY) return copy(type);
  std::vector<hsize_t> extents(check(H5Tget_array_ndims(type)));
  check(H5Tget_array_dims2(type, extents.data()));
  shape.insert(shape.end(), extents.begin(), extents.end());
  return innermost_type(Id(H5Tget_super(type)), shape);
}

bool has_references(hid_t type) { return check(H5Tdetect_class(type, H5T_REFERENCE)) != 0; }

bool has_pointers(hid_t type) {
  return check(H5Tdetect_class(type, H5T_VLEN)) != 0 || has_variable_strings(type);
}

bool has_variable_strings(hid_t type) {
  switch (check(H5Tget_class(type))) {
    case H5T_STRING:
      return check(H5Tis_variable_str(type)) != 0;
    case H5T_ARRAY:
      return has_variable_strings(Id(H5Tget_super(type)));
    case H5T_COMPOUND:
      for (int member = 0; member < check(H5Tget_nmembers(type)); ++member) {
        if (has_variable_strings(Id(H5Tget_member_type(type, member)))) return true;
      }
      return false;
    default:
      return false;
  }
}

ElementType utf8_type(Bytes size) {
  const Session session;
  const Id type = to_hdf5({Kind::string, size});
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  return {Kind::string, size, {}, encode(type)};
}

ElementType boolean_type() {
  const Session session;
  const Id type(H5Tenum_create(H5T_STD_I8LE));
  const std::array<std::int8_t, 2> values{0, 1};
  check(H5Tenum_insert(type, "FALSE", &values[0]));
  check(H5Tenum_insert(type, "TRUE", &values[1]));
  return {Kind::signed_integer, 1, {}, encode(type), shared(Meaning{.boolean = true})};
}

}  // namespace ladle::hdf5
