#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "sort/keys/aggregate.hpp"
#include "sort/table/derived.hpp"
#include "sort/table/spec.hpp"

namespace ladle::sort {

// Where the plain form of some values lies, among the columns that move.
struct Operand {
  int column;
  Bytes offset;  // in the row
  ElementType type;
  std::optional<NullsLastRanks> ranks;
  bool flagged = false;
};

// Makes the values of a variable from `first` on move, in the derived form if one is given.
using OperandOf = std::function<Operand(const Variable&, Index first,
                                        const std::optional<Derivation>& derivation)>;

// A dataset with one row for each group.
struct GroupResult {
  enum class Kind {
    aggregate,  // as it is
    mean,       // the aggregate is a sum
    number,     // the keys of a `range`; the aggregate only reads those that occur
    count,
    offset,
    bounds,  // offsets, and one more for the end
  };

  Kind kind = Kind::aggregate;
  DatasetSpec dataset;  // as long as it may get
  int column = 0;
  Aggregate aggregate{.count = 0};
  std::optional<NullsLastRanks> ranks;  // that are reduced in place of the values
  bool flagged = false;                 // each sum is followed by a count of missing values
  std::string warning;

  Index rows_for(Index groups) const { return groups + (kind == Kind::bounds ? 1 : 0); }
  // Of the aggregate, for one piece of a group.
  Bytes partial_bytes() const { return aggregate.count * aggregate.partial_bytes(); }
};

// The results of `spec.groups` for up to `rows` rows. `by` are the keys that make the groups, and
// `keys` their operands. Fails where the table does not suit them.
std::vector<GroupResult> group_results(const Spec& spec, const Schema& schema, Index rows,
                                       const std::vector<KeySpec>& by,
                                       const std::vector<Operand>& keys,
                                       const OperandOf& operand_of);

}  // namespace ladle::sort
