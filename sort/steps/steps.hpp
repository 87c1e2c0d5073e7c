#pragma once

#include "sort/expression/evaluator.hpp"
#include "sort/join/join.hpp"
#include "sort/steps/written.hpp"
#include "sort/table/spec.hpp"

namespace ladle::sort {

// A job's input, and its `join`, `compute` and `where`, with all their names resolved. The columns
// are the input's, then each join's, then the computed ones, and last the assembled ones.
class Steps {
 public:
  // Reads only metadata, and fails where the steps make no sense for it.
  Steps(const Spec& spec, const Catalog& catalog);
  Steps(const Steps&) = delete;  // its parts point at each other
  Steps& operator=(const Steps&) = delete;

  int first_assembled() const { return first_computed + static_cast<int>(recipes.size()); }
  // Whether the sort gets that column from an Evaluator, and the host's threads never read it.
  bool is_loaded_whole(int column) const;
  // Whether the last join is by value, and only the sort uses what it brings.
  bool ends_with_join() const;

  SourcePtr input;
  std::vector<Join> joins;
  int first_computed = 0;
  std::vector<Recipe> recipes;      // of the computed columns
  std::optional<Recipe> condition;  // for a row to be kept, if any may be dropped
  std::vector<Assembly> assemblies;
  Schema schema;  // as the sort sees it

 private:
  void open_input(const Spec& spec, const Catalog& catalog);
  std::optional<int> add_joins();
  void add_computed(const FormulaSpec& formula, const Expression& expression);
  void round_alike();
  void warn_of_codes();
  void warn(const std::vector<std::string>& warnings);

  Schema named_;                         // with each variable where the steps see it
  std::vector<Expression> expressions_;  // of `compute`, and then of `where`
  std::vector<Program> computed_;
  Program condition_;
};

}  // namespace ladle::sort
