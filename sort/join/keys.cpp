#include "sort/join/keys.hpp"

#include <algorithm>
#include <bit>

#include "framework/core/text.hpp"
#include "framework/io/array/relations.hpp"
#include "framework/io/elements/enums.hpp"
#include "framework/io/elements/meaning.hpp"
#include "sort/layers/layer.hpp"

namespace ladle::sort {
namespace {

using ValueKind = ValueType::Kind;

// In what equal numbers in the two would not be equal values, if in anything.
std::optional<std::string> difference_between(const Variable& a, const Variable& b,
                                              bool converts_time) {
  const auto terms_alone = [&](const ElementType& type) {
    ElementType bare = element_type_of<double>();
    if (!converts_time) edit_meaning(bare).time = meaning_of(type).time;
    edit_meaning(bare).terms = meaning_of(type).terms;
    // The labels of a pandas block name its columns, and say nothing of the values in one.
    if (element_count(a.row_shape) == 1)
      edit_meaning(bare).terms.erase("its columns or their order");
    return bare;
  };
  if (auto conflict = conflict_between(terms_alone(a.type), terms_alone(b.type))) return conflict;
  if (enums_differ(a.type, b.type)) return "how their enums name their values";
  const auto categories = [](const Variable& key) {
    return key.categories.empty() ? 0 : content_hash(key.categories);
  };
  if (categories(a) != categories(b)) return "their categories";
  return std::nullopt;
}

Integer integer_in(const Load& load, const std::byte* value) {
  if (load.kind != ValueKind::floating) return load.integer(value);
  const double number = load.number(value);
  const Outcome whole = exact::truncate(number);
  return whole.fault == Fault::none && number == std::trunc(number) ? whole.value : missing_integer;
}

}  // namespace

void JoinKeys::add(const std::string& origin, const Schema& our_schema, const Variable& our_key,
                   const Schema& their_schema, const Variable& their_key) {
  const auto mine = plain_values(our_schema, our_key);
  const auto other = plain_values(their_schema, their_key);
  const Index width = element_count(our_key.row_shape);
  if (!mine || !other ||
      (mine->load.kind == ValueKind::text) != (other->load.kind == ValueKind::text) ||
      width != element_count(their_key.row_shape)) {
    fail(
        "{} cannot match `{}`, which holds {}, to `{}`, which holds {}. Keys are real numbers, as "
        "many a row on each side, or text on both.{}{}",
        origin, our_key.name, contents_of(our_key), their_key.name, contents_of(their_key),
        our_key.doubts, their_key.doubts);
  }
  const auto scales = common_time(meaning_of(our_key.type).time, meaning_of(their_key.type).time);
  if (const auto difference = difference_between(our_key, their_key, scales.has_value())) {
    fail("{} cannot match `{}` to `{}`, since they differ in {}. Save them alike.", origin,
         our_key.name, their_key.name, *difference);
  }
  const auto either_is = [&](ValueKind kind) {
    return mine->load.kind == kind || other->load.kind == kind;
  };
  const Domain domain = either_is(ValueKind::text)               ? Domain::text
                        : either_is(ValueKind::unsigned_integer) ? Domain::unsigned_integer
                        : either_is(ValueKind::signed_integer)   ? Domain::signed_integer
                                                                 : Domain::number;
  const Index words = domain == Domain::text
                          ? ceil_div(std::max(mine->load.size, other->load.size), size_of<Word>)
                          : width;
  pairs_.push_back({{our_key.name, their_key.name},
                    {*mine, *other},
                    scales.value_or(std::array<TimeScale, 2>()),
                    domain,
                    words});
  words_ += words;
}

Bytes JoinKeys::row_bytes(Side side) const {
  Bytes bytes = 0;
  for (const Pair& pair : pairs_) bytes += pair.values[side].array.row_bytes;
  return bytes;
}

bool JoinKeys::encode(const Pair& pair, Side side, const Load& load, Index row, Word* to) {
  if (pair.domain == Domain::text) {
    std::fill_n(to, pair.words, 0);
    std::memcpy(to, load.at(row, 0), load.size);
    return !load.is_flagged(load.at(row, 0));
  }
  bool matchable = true;
  for (Index element = 0; element < pair.words; ++element) {
    if (pair.domain == Domain::number) {
      const double number = load.number(load.at(row, element));
      to[element] = number == 0 ? 0 : std::bit_cast<Word>(number);
      matchable &= !std::isnan(number);
    } else {
      Integer integer = integer_in(load, load.at(row, element));
      if (pair.scales[side].changes_counts()) integer = pair.scales[side](integer);
      to[element] = static_cast<Word>(integer);
      matchable &=
          pair.domain == Domain::signed_integer ? exact::is_small(integer) : integer == to[element];
    }
  }
  return matchable;
}

void JoinKeys::read(Side side, const TableSource& table, Range rows, Word* to, Index stride,
                    std::vector<std::uint8_t>& matchable, ReadContext& context) const {
  std::vector<std::byte> stored;
  for (const Pair& pair : pairs_) {
    const PlainValues& values = pair.values[side];
    stored.resize(rows.size() * values.array.row_bytes);
    values.array.read(table, rows, stored, context);
    const Load load = values.at(stored.data());
    const ValueKind own_kind = pair.domain == Domain::signed_integer ? ValueKind::signed_integer
                                                                     : ValueKind::unsigned_integer;
    const bool are_words = load.kind == own_kind && load.size == size_of<Word> && pair.words == 1 &&
                           load.missing == Load::Missing::never &&
                           !pair.scales[side].changes_counts();
    if (are_words) {
      copy_strided(reinterpret_cast<std::byte*>(to), stride * size_of<Word>, load.first,
                   load.row_stride, size_of<Word>, rows.size());
    }
    for (Index row = 0; row < rows.size() && !are_words; ++row) {
      if (!encode(pair, side, load, row, to + row * stride)) matchable[row] = 0;
    }
    to += pair.words;
  }
}

std::string JoinKeys::describe(Side side, const TableSource& table, Index row,
                               ReadContext& context) const {
  std::string text;
  for (const Pair& pair : pairs_) {
    const PlainValues& values = pair.values[side];
    std::vector<std::byte> stored(values.array.row_bytes);
    values.array.read(table, {row, row + 1}, stored, context);
    const Load load = values.at(stored.data());
    text += fmt::format("{}{} =", text.empty() ? "" : ", ", pair.names[side]);
    for (Index element = 0; element < (pair.domain == Domain::text ? 1 : pair.words); ++element) {
      const std::byte* const value = load.at(0, element);
      const char* const letters = reinterpret_cast<const char*>(value);
      text += load.is_flagged(value)             ? " missing"
              : load.kind == ValueKind::floating ? fmt::format(" {}", load.number(value))
              : load.kind == ValueKind::text
                  ? fmt::format(" '{}'", excerpt({letters, strnlen(letters, load.size)}))
                  : fmt::format(" {}", load.integer(value));
    }
  }
  return text;
}

}  // namespace ladle::sort
