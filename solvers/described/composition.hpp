#pragma once

#include "framework/io/catalog.hpp"
#include "solvers/described/points.hpp"

namespace ladle::solvers {

// An array, a kernel or a diagonal, at its place in a matrix of zeros.
struct Term {
  Description::Kind kind = Description::Kind::stored;
  Box place;
  double scale = 1;
  ArrayPtr array;         // unless it is a kernel
  Reflection reflection;  // of the array, as far as that changes it
  Kernel kernel;

  Term reflected(Reflection by) const;

  // The smallest box that holds those of its entries which lie in `box`.
  Box within(const Box& box) const;

  bool operator==(const Term& other) const;
};

// However a description nests, its matrix is a sum of terms.
struct Composition {
  Index rows() const { return shape[0]; }
  Index columns() const { return element_count(Shape(shape.begin() + 1, shape.end())); }
  bool is_complex() const;

  Composition reflected(Reflection by) const;

  // The factor by which the other's terms are these, if there is one.
  std::optional<double> ratio_to(const Composition& other) const;

  std::string where;  // for messages
  Shape shape;        // a vector or a batch is a matrix of its first axis by the others
  std::vector<Term> terms;
  std::shared_ptr<PointSets> points;
  std::vector<std::string> parts;  // the names of its arrays, kernels and diagonals
};

// What a matrix's use tells of its shape. A line of blocks that are all 0 makes up for the rest.
struct KnownSides {
  std::optional<Index> rows;
  std::optional<Index> columns;
};

// Opens the sources of a job's descriptions, each once, and fails where they do not fit together.
class Composer {
 public:
  explicit Composer(const Catalog& catalog) : catalog_(catalog) {}

  Composition compose(const Description& description, KnownSides sides = {});

  const std::shared_ptr<PointSets>& points() const { return points_; }

 private:
  ArrayPtr open(const Source& source);
  Index point_set(const Source& source);
  std::pair<Index, Index> point_sets(const Source& points, const Source& to);
  Composition of_array(const Source& source, KnownSides sides);
  Composition of_diagonal(const Source& source);
  Composition of_kernel(const Description& kernel);
  Composition of_sum(const std::vector<Description>& terms, KnownSides sides);
  Composition of_blocks(const std::vector<std::vector<Description>>& blocks, KnownSides sides);

  const Catalog& catalog_;
  std::vector<std::pair<Source, ArrayPtr>> opened_;
  std::shared_ptr<PointSets> points_ = std::make_shared<PointSets>();
};

}  // namespace ladle::solvers
