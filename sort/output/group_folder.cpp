#include "sort/output/group_folder.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "framework/io/elements/meaning.hpp"

namespace ladle::sort {
namespace {

using Operation = Aggregate::Operation;

Sum sum_at(const std::byte* sums, Index index) {
  Sum sum{};
  std::memcpy(&sum, sums + index * size_of<Sum>, sizeof sum);
  return sum;
}

// Devices differ in which NaN an addition gives.
Word bits_of(double value) {
  return std::bit_cast<Word>(std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value);
}

// Makes NaN of the floats among `count` elements. A date or a packed value gets its missing value,
// since its 0 would be read as a true one.
void put_nans(const ElementType& type, Index count, std::byte* to) {
  const Meaning& meaning = meaning_of(type);
  const bool is_coded =
      meaning.is_packed() || !meaning.time.empty() || meaning.terms.contains("calendar");
  for (Index i = 0; i < count; ++i, to += type.size) {
    for (const Field& field : type.fields) {
      put_nans(field.type, element_count(field.shape), to + field.offset);
    }
    if (type.kind == ElementType::Kind::complex) {
      put_nans({ElementType::Kind::floating, type.size / 2}, 2, to);
    } else if (type.kind == ElementType::Kind::floating) {
      const Word nan = type.size == 8 ? Word{0x7ff8} << 48 : type.size == 4 ? 0x7fc0'0000 : 0x7e00;
      std::memcpy(to, &nan, type.size);
    } else if (type.is_integer() && is_coded && !meaning.missing.empty()) {
      const auto missing = static_cast<__int128>(meaning.missing.front());
      std::memcpy(to, &missing, type.size);
    }
  }
}

}  // namespace

GroupFolder::GroupFolder(const GroupResult& result)
    : result_(result),
      aggregate_(result.aggregate),
      // The keys of a range follow from the groups' numbers.
      partial_bytes_(result.kind == GroupResult::Kind::number ? 0 : result.partial_bytes()) {
  const DatasetSpec& dataset = result.dataset;
  const Index width = element_count({dataset.shape.begin() + 1, dataset.shape.end()});
  empty_row_.resize(width * dataset.type.size);
  if (aggregate_.operation != Operation::sum || result.kind == GroupResult::Kind::mean) {
    put_nans(dataset.type, width, empty_row_.data());
  }
}

void GroupFolder::fold(std::byte* folded, const PieceReader& piece) const {
  if (partial_bytes_ == 0) return;
  Word digest = piece.digest();
  if (piece.opens_group()) {
    std::memcpy(folded, piece.partials(), partial_bytes_);
  } else {
    add(folded, piece.partials());
    digest += load_bits(folded + partial_bytes_, sizeof digest);
  }
  std::memcpy(folded + partial_bytes_, &digest, sizeof digest);
}

void GroupFolder::add(std::byte* folded, const std::byte* partials) const {
  if (aggregate_.operation == Operation::first) return;
  const int size = aggregate_.type.size;
  for (Index i = 0; i < aggregate_.count; ++i) {
    if (aggregate_.operation == Operation::sum) {
      Sum sum = sum_at(folded, i);
      aggregate_.add(sum, sum_at(partials, i));
      std::memcpy(folded + i * size_of<Sum>, &sum, sizeof sum);
    } else {
      const Word chosen = aggregate_.choose(load_bits(folded + i * size, size),
                                            load_bits(partials + i * size, size));
      std::memcpy(folded + i * size, &chosen, size);
    }
  }
}

void GroupFolder::finish(const std::byte* folded, Range rows, Index key, std::byte* to) {
  using Kind = GroupResult::Kind;
  findings_.rows += rows.size();
  if (result_.kind == Kind::aggregate || result_.kind == Kind::mean) {
    if (!rows.empty()) findings_.pieces += load_bits(folded + partial_bytes_, sizeof(Word));
    return finish_aggregate(folded, rows.size(), to);
  }
  const Index value = result_.kind == Kind::number  ? key
                      : result_.kind == Kind::count ? rows.size()
                                                    : rows.begin;
  std::memcpy(to, &value, row_bytes());
}

void GroupFolder::finish_aggregate(const std::byte* folded, Index rows, std::byte* to) {
  const auto put = [&](Word bits, Bytes size) {
    std::memcpy(to, &bits, size);
    to += size;
  };
  if (rows == 0) {
    std::memcpy(to, empty_row_.data(), row_bytes());
  } else if (aggregate_.operation == Operation::sum) {
    for (Index i = 0; i < aggregate_.count; i += result_.flagged ? 2 : 1) {
      const Sum sum = sum_at(folded, i);
      const bool is_missing = result_.flagged && sum_at(folded, i + 1).integer != 0;
      put(result_.kind == GroupResult::Kind::mean ? mean(sum, is_missing, rows)
                                                  : total(sum, is_missing),
          size_of<Word>);
    }
  } else if (const auto& ranks = result_.ranks) {
    const int size = aggregate_.type.size;
    for (Index i = 0; i < aggregate_.count; ++i) {
      put(ranks->bits_of(load_bits(folded + i * size, size)), size);
    }
  } else {
    std::memcpy(to, folded, row_bytes());
  }
}

Word GroupFolder::total(const Sum& sum, bool is_missing) {
  if (aggregate_.type.kind == ValueType::Kind::floating) return bits_of(sum.real);
  const bool is_signed = aggregate_.type.kind == ValueType::Kind::signed_integer;
  const Word fill = is_signed ? Word{1} << 63 : ~Word{0};  // as type_of_sum() declares
  if (is_missing) {
    ++findings_.missing_sums;
    return fill;
  }
  const auto bits = static_cast<Word>(sum.integer);
  const bool fits =
      is_signed ? sum.integer == static_cast<std::int64_t>(bits) : sum.integer == bits;
  if (!fits || (result_.flagged && bits == fill)) ++findings_.overflows;
  return bits;
}

Word GroupFolder::mean(const Sum& sum, bool is_missing, Index rows) const {
  if (is_missing) return bits_of(NAN);
  const bool is_real = aggregate_.type.kind == ValueType::Kind::floating;
  return bits_of((is_real ? sum.real : static_cast<double>(sum.integer)) /
                 static_cast<double>(rows));
}

}  // namespace ladle::sort
