#include "python/arrays.hpp"

#include "framework/io/array/conversion.hpp"
#include "framework/io/catalog.hpp"
#include "framework/io/elements/enums.hpp"
#include "framework/io/elements/meaning.hpp"
#include "framework/io/formats/formats.hpp"

namespace ladle::python {
namespace {

using Kind = ElementType::Kind;

NpyHeader read_header(const std::string& where, const std::string& text) try {
  return parse_npy_header(text);
} catch (const Error& error) {
  fail("cannot use {}: {}", where, error.what());
}

Json describe(const ElementType& type) {
  const Meaning& meaning = meaning_of(type);
  const bool is_boolean = type.is_integer() && type.size == 1 && !type.hdf5_type.empty() &&
                          type.hdf5_type == hdf5::boolean_type().hdf5_type;
  const char letter = is_boolean ? 'b' : "iufcSVV"[static_cast<int>(type.kind)];
  Json json{{"dtype", fmt::format("{}{}", letter, type.size)}};
  for (const Field& field : type.fields) {
    Json& one = json["fields"].emplace_back(describe(field.type));
    one.update({{"name", field.name}, {"offset", field.offset}, {"shape", field.shape}});
  }
  if (!type.meaning) return json;
  json.update({{"time", meaning.time}, {"mask", meaning.mask}, {"labels", meaning.labels}});
  json["zone"] = zone_of(meaning);
  if (meaning.is_packed()) json["packing"] = {meaning.scale, meaning.offset};
  const auto number = [&](Meaning::Number value) {
    return !type.is_integer() || !holds_value(type, value) ? Json(static_cast<double>(value))
           : value < 0                                     ? Json(static_cast<std::int64_t>(value))
                       : Json(static_cast<std::uint64_t>(value));
  };
  for (const Meaning::Number value : meaning.missing) json["missing"].push_back(number(value));
  if (!meaning.missing_text.empty()) json["missing"].push_back(meaning.missing_text);
  // An infinite bound becomes null.
  if (meaning.has_range()) json["valid"] = {number(meaning.valid_min), number(meaning.valid_max)};
  return json;
}

}  // namespace

HeldArrays read_arrays(const std::string& name, const Json& source) {
  HeldArrays held{.is_table = source.at("is_table")};
  for (const Json& array : source.at("arrays")) {
    ArrayInfo info{.name = array.at("name")};
    info.where = held.is_table ? name + ":/" + info.name : name;
    auto [type, shape, fortran_order] = read_header(info.where, array.at("header"));
    info.shape = shape;
    if (array.contains("is_text")) type.type = hdf5::utf8_type(type.type.size);
    if (array.contains("mask")) edit_meaning(type.type).mask = array["mask"];
    if (array.contains("unit")) edit_meaning(type.type).terms["unit"] = array["unit"];
    if (array.contains("missing"))
      edit_meaning(type.type).add_missing(array["missing"].get<Index>());
    Address address{reinterpret_cast<std::byte*>(array.at("data").get<std::uintptr_t>())};
    if (array.contains("gpu")) address.gpu = array["gpu"];
    held.arrays.push_back(held_array(std::move(info), type, address, array.at("strides")));
  }
  return held;
}

Range Results::rows_for(int rank, const DatasetSpec& dataset) const {
  if (!by_rows_) return {0, dataset.shape[0]};
  // A rank gets the offsets of its own groups, and the last one their end too.
  const bool has_end =
      dataset.path.starts_with("/ladle/") && dataset.path.ends_with("/groups/offsets");
  const Index rows = dataset.shape[0] - (has_end && dataset.shape[0] > 0 ? 1 : 0);
  Range share = !given_.empty() && given_.back() == rows ? Range{given_[rank], given_[rank + 1]}
                                                         : even_share(rows, ranks_, rank);
  if (rank == ranks_ - 1) share.end = dataset.shape[0];
  return share;
}

Address Results::allocate(const DatasetSpec& part) {
  // The GPU's libraries have neither text nor records.
  const std::optional<int> gpu = part.type.is_number() ? gpu_ : std::nullopt;
  const Json request{{"path", part.path},
                     {"type", describe(part.type)},
                     {"shape", part.shape},
                     {"on_gpu", gpu.has_value()}};
  void* data = nullptr;
  allocator_(dump(request).c_str(), &data);
  if (data == nullptr && part.bytes() > 0) {
    fail("there is no memory for the {} of {}. Give the job an `output` file.",
         format_size(part.bytes()), part.path);
  }
  paths_.push_back(part.path);
  return {static_cast<std::byte*>(data), gpu};
}

void Results::read(const Path& file, const std::string& path, int rank) {
  const Entry entry = Catalog().list({file, path}).entries.at(0);
  if (!entry.array) fail("{} is not a dataset.", entry.where);
  const Array& array = *entry.array;
  DatasetSpec part{path, array.type(), array.shape()};
  const Range rows = part.shape.empty() ? Range{0, 1} : rows_for(rank, part);
  if (!part.shape.empty()) part.shape[0] = rows.size();
  const Address to = allocate(part);
  std::vector<std::byte> cache(array.decode_need(1).useful);
  JobLog unheard;
  ReadContext context(cache, unheard);
  if (!to.gpu) return array.read_rows(rows, {to.data, part.bytes()}, context);
  std::byte* next = to.data;
  read_in_blocks(array, {rows, {0, array.columns()}}, context, [&](ConstHostBytes block) {
    const Bytes size = block.size();
    copy_with_gpu(*to.gpu, std::exchange(next, next + size), block.data(), {size, 1, size, size});
  });
}

Json datasets_in(const Path& file) {
  Json found = Json::array();
  for (const std::string group : {"/", "/ladle/"}) {
    const Listing listing = Catalog().list({file, group == "/" ? group : "/ladle"});
    for (const Entry::Member& member : listing.entries.at(0).members) {
      const std::string path = group + member.name;
      const bool is_listed_later = group == "/" && path.starts_with("/ladle/");
      if (member.is_group || is_listed_later || path == "/ladle/report") continue;
      const bool has_rows = member.array && !member.array->shape().empty();
      found.push_back(Json::array({path, has_rows ? Json(member.array->rows()) : Json()}));
    }
  }
  return found;
}

}  // namespace ladle::python
