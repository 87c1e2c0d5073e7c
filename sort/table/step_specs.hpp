#pragma once

// The steps that come before a sort, as its job file gives them.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "framework/io/elements/source.hpp"

namespace ladle::sort {

struct FormulaSpec {
  std::string name;  // of the column that it makes, or `where`
  std::string text;
  std::string place;  // "jobs.yaml:4"

  std::string origin() const { return (place.empty() ? "" : place + ": ") + "`" + name + "`"; }
};

// What becomes of a row that a join finds no match for.
struct MissingSpec {
  enum class Action { fail, drop, fill };

  Action action = Action::fail;
  std::vector<std::pair<std::string, std::string>> values;  // as typed, by their columns' names
};

struct JoinSpec {
  std::vector<Source> input;
  std::vector<std::string> by;
  std::vector<std::string> to;  // empty: as `by`
  std::optional<Source> offsets;
  std::optional<std::vector<std::string>> columns;
  std::string prefix;
  std::optional<std::string> row;
  MissingSpec missing;
  bool takes_first = false;  // of the rows that have one key
  std::string place;

  const std::vector<std::string>& their_keys() const { return to.empty() ? by : to; }
  std::string origin() const { return (place.empty() ? "" : place + ": ") + "`join`"; }
  std::vector<Source> sources() const {
    std::vector<Source> all = input;
    if (offsets) all.push_back(*offsets);
    return all;
  }
};

}  // namespace ladle::sort
