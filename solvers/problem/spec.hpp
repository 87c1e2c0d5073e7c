#pragma once

#include <complex>
#include <optional>

#include "framework/io/catalog.hpp"
#include "framework/job/job.hpp"
#include "solvers/factor/method.hpp"
#include "solvers/matrix/sources/description.hpp"
#include "solvers/problem/result.hpp"

namespace ladle::solvers {

enum class Triangle { lower, upper };
enum class Symmetry { symmetric, hermitian };
enum class Precision { single_precision, double_precision, mixed };
// Which matrix the equations have: A, A^T or A^H.
enum class SystemOp { plain, transposed, adjoint };

struct Wanted {
  bool inverse = false;
  bool inverse_diagonal = false;
  bool quadratic_form = false;
  bool factors = false;
  bool covariance = false;
  bool inertia = false;
  std::vector<Result> usual = {};  // named, though they are written anyway
};

struct Omitted {
  bool x = false;
};

// What is added to the diagonal: one number, or one for each row.
struct Shift {
  Shift(double real = 0, double imaginary = 0) : number(real, imaginary) {}
  Shift(Source numbers) : each(std::move(numbers)) {}

  std::complex<double> number;
  std::optional<Source> each;
};

// A `solve` job, as its job file gives it.
struct Spec {
  std::optional<Description> a;  // may be left out with `factors`
  std::optional<Description> b;
  Method method = Method::automatic;
  std::optional<Triangle> triangle;
  std::optional<Symmetry> symmetry;
  std::optional<Shift> shift;
  std::optional<Precision> precision;
  Wanted want;
  std::optional<Source> factors;  // an earlier job's output
  std::optional<Index> block_size;
  SystemOp system = SystemOp::plain;
  Omitted omit;
  std::optional<Source> weights;
  std::optional<double> ridge;
  std::optional<double> rank_tolerance;
  OutputName output;
};

}  // namespace ladle::solvers
