#pragma once

#include "solvers/batch/problem.hpp"
#include "solvers/solve.hpp"

namespace ladle::solvers::batch {

// A result that the kernels fill in.
struct Product {
  Result kind;
  Bytes bytes;                         // for each system
  std::optional<DatasetSpec> dataset;  // none for one that is only counted
};

// What a job asks of its batch, found to be sound.
struct Request {
  Request(const Spec& spec, ArrayPtr matrices, ArrayPtr sides);

  Index count() const { return a->rows(); }
  Bytes a_bytes() const { return checked_multiply(a->columns(), problem.scalar_bytes()); }
  Bytes b_bytes() const { return b ? checked_multiply(b->columns(), problem.scalar_bytes()) : 0; }
  Bytes product_bytes() const;  // like those two, for each system
  std::vector<DatasetSpec> datasets() const;

  ArrayPtr a;
  ArrayPtr b;  // may be null
  Problem problem;
  Index columns = 0;  // solved for in each system: its right-hand sides, and those of its inverse
  std::vector<Product> products;
};

const char* name_of(Factorization factorization);

}  // namespace ladle::solvers::batch
