#pragma once

#include "solvers/batch/parameters.hpp"
#include "solvers/problem/problem.hpp"

namespace ladle::solvers::batch {

// A result that the kernels fill in.
struct ResultSize {
  Result kind;
  Bytes bytes;  // for each system
};

// A batch's problem as its kernels see it.
struct Request {
  explicit Request(const Problem& of_batch);

  Index count() const { return problem.batch.value(); }
  Bytes a_bytes() const { return bytes_of_columns(problem.columns); }
  Bytes b_bytes() const { return problem.shared_rhs ? 0 : bytes_of_columns(problem.nrhs); }
  Bytes result_bytes() const;  // like those two, for each system
  Bytes shared_b_bytes() const { return problem.shared_rhs ? bytes_of_columns(1) : 0; }
  Bytes shifts_bytes() const { return problem.shifts ? problem.rows * 2 * size_of<double> : 0; }
  DecodeNeed decode_need(int threads) const { return problem.decode_need(threads); }

  const Problem& problem;
  Method method;  // that each system starts with
  Parameters parameters;
  Index columns;  // solved for in each system: its right-hand sides, and those of its inverse
  std::vector<ResultSize> results;

 private:
  Bytes bytes_of_columns(Index width) const {
    return checked_multiply(checked_multiply(problem.rows, width), problem.scalar_bytes());
  }
};

}  // namespace ladle::solvers::batch
