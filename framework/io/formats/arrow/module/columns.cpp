#include "framework/io/formats/arrow/module/columns.hpp"

#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/decimal.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace ladle::columnar {
namespace {

using arrow::Type;
using Kind = Column::Kind;

const arrow::DataType& stored_type(const arrow::DataType& type) {
  if (type.id() == Type::EXTENSION) {
    return stored_type(*static_cast<const arrow::ExtensionType&>(type).storage_type());
  }
  return type;
}

// Arrow's own, such as UUIDs and tensors, mean what they store.
std::string foreign_extension(const arrow::Field& field) {
  const std::string name =
      field.HasMetadata() ? field.metadata()->Get("ARROW:extension:name").ValueOr("") : "";
  return name.starts_with("arrow.") ? "" : name;
}

template <class Timed>
std::string unit_of(const arrow::DataType& type) {
  constexpr std::array units{"[s]", "[ms]", "[us]", "[ns]"};
  return units.at(static_cast<const Timed&>(type).unit());
}

// Empty for other types.
std::string time_of(const arrow::DataType& type) {
  switch (type.id()) {
    case Type::DATE32:
      return "datetime64[D]";
    case Type::DATE64:
      return "datetime64[ms]";
    case Type::TIMESTAMP:
      return "datetime64" + unit_of<arrow::TimestampType>(type);
    case Type::TIME32:
    case Type::TIME64:
      return "timedelta64" + unit_of<arrow::TimeType>(type);
    case Type::DURATION:
      return "timedelta64" + unit_of<arrow::DurationType>(type);
    default:
      return "";
  }
}

// Says whether values of the type can be read.
bool describe_values(const arrow::DataType& type, Leaf& leaf) {
  Column& column = leaf.column;
  const auto set = [&](Kind kind, Bytes size) {
    column.kind = kind;
    column.size = size;
    return true;
  };
  const Type::type id = type.id();
  column.time = time_of(type);
  if (id == Type::TIMESTAMP)
    column.zone = static_cast<const arrow::TimestampType&>(type).timezone();
  if (!column.time.empty()) return set(Kind::signed_integer, 8);
  if (id == Type::NA) return set(Kind::null, 0);
  if (id == Type::BOOL) return set(Kind::boolean, 1);
  if (arrow::is_signed_integer(id)) return set(Kind::signed_integer, type.byte_width());
  if (arrow::is_unsigned_integer(id)) return set(Kind::unsigned_integer, type.byte_width());
  if (arrow::is_floating(id)) return set(Kind::floating, type.byte_width());
  if (id == Type::STRING || id == Type::LARGE_STRING || id == Type::STRING_VIEW) {
    return set(Kind::text, size_of<std::string_view>);
  }
  if (arrow::is_base_binary_like(id) || id == Type::BINARY_VIEW || id == Type::FIXED_SIZE_BINARY) {
    return set(Kind::bytes, size_of<std::string_view>);
  }
  if (!arrow::is_decimal(id) || id == Type::DECIMAL256) return false;
  const auto& decimal = static_cast<const arrow::DecimalType&>(type);
  leaf.scale = decimal.scale();
  column.is_rounded = decimal.scale() != 0 && decimal.precision() > 15;
  return set(decimal.scale() == 0 ? Kind::signed_integer : Kind::floating, 8);
}

void add_leaves(const arrow::FieldVector& fields, const Leaf& parent, std::vector<Leaf>& leaves) {
  for (int index = 0; index < std::ssize(fields); ++index) {
    Leaf leaf = parent;
    leaf.column.name += (parent.path.empty() ? "" : "/") + fields[index]->name();
    leaf.path.push_back(index);
    const arrow::DataType* type = &stored_type(*fields[index]->type());
    if (type->id() == Type::STRUCT) {
      add_leaves(type->fields(), leaf, leaves);
      continue;
    }
    leaf.column.extension = foreign_extension(*fields[index]);
    leaf.column.is_list = type->id() == Type::LIST || type->id() == Type::LARGE_LIST ||
                          type->id() == Type::FIXED_SIZE_LIST;
    if (!leaf.column.is_list) leaf.width = 1;
    if (type->id() == Type::FIXED_SIZE_LIST) {
      leaf.width = static_cast<const arrow::FixedSizeListType*>(type)->list_size();
    }
    if (leaf.column.is_list) type = type->field(0)->type().get();
    if (type->id() == Type::DICTIONARY) {
      type = static_cast<const arrow::DictionaryType*>(type)->value_type().get();
    }
    if (!describe_values(*type, leaf)) {
      leaf.column.problem = "its type is " + fields[index]->type()->ToString();
    }
    leaves.push_back(std::move(leaf));
  }
}

}  // namespace

void Leaf::put_decimal(const arrow::Decimal128& value, std::byte* to) const {
  const int digits = scale.value_or(0);
  const auto low = static_cast<std::int64_t>(value.low_bits());
  const bool fits = value == arrow::Decimal128(low);
  if (digits == 0 && !fits) throw std::runtime_error(value.ToString(0) + " does not fit int64");
  if (digits == 0) return put_integer(low, to);
  // One division of exact numbers rounds correctly.
  constexpr std::int64_t exact = std::int64_t{1} << 53;
  const double number = fits && low < exact && low > -exact && digits > 0 && digits <= 22
                            ? static_cast<double>(low) / std::pow(10.0, digits)
                            : value.ToDouble(digits);
  std::memcpy(to, &number, sizeof number);
}

std::vector<Leaf> leaves_of(const arrow::FieldVector& fields) {
  std::vector<Leaf> leaves;
  add_leaves(fields, {}, leaves);
  return leaves;
}

std::vector<Column> columns_of(const std::vector<Leaf>& leaves) {
  std::vector<Column> columns;
  columns.reserve(leaves.size());
  for (const Leaf& leaf : leaves) columns.push_back(leaf.column);
  return columns;
}

std::string pandas_metadata_in(const arrow::KeyValueMetadata* metadata) {
  return metadata != nullptr ? metadata->Get("pandas").ValueOr("") : "";
}

void fail_ragged(Index one, Index other) {
  throw std::runtime_error("its lists differ in length, as " + std::to_string(one) + " and " +
                           std::to_string(other));
}

Visit gather_facts(const Column& column, Facts& facts) {
  return [&facts, is_string = column.is_string()](const Values& values) {
    const bool* const valid = values.valid;
    if (valid != nullptr) facts.has_nulls |= std::count(valid, valid + values.count, false) > 0;
    const auto* strings = reinterpret_cast<const std::string_view*>(values.data);
    for (Index i = 0; is_string && i < values.count; ++i) {
      if (valid != nullptr && !valid[i]) continue;
      facts.longest = std::max(facts.longest, std::ssize(strings[i]));
      facts.string_bytes += std::ssize(strings[i]);
      if (!strings[i].ends_with('\0')) continue;
      facts.shortest_with_nul = std::min(facts.shortest_with_nul, std::ssize(strings[i]));
    }
  };
}

}  // namespace ladle::columnar
