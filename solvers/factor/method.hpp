#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "solvers/kernels/library.hpp"
#include "solvers/matrix/panel.hpp"

// The factorizations. Each has a file of its own, which defines NAME_traits().
// Add to the end: a checkpoint knows a method by its place.
#define LADLE_FOR_EACH_METHOD(each) each(lu) each(cholesky) each(qr) each(ldlt)

namespace ladle::solvers {

#define LADLE_ENUMERATOR(name) name,
enum class Method { automatic, LADLE_FOR_EACH_METHOD(LADLE_ENUMERATOR) };
#undef LADLE_ENUMERATOR

// What LDLT must know of the matrix and the attempt. The other methods ignore it.
struct Variant {
  bool hermitian = true;   // or else complex symmetric
  double least_pivot = 0;  // a power of two, to which smaller pivots are raised
  double shift = 0;        // M + shift I is factored
};

template <Scalar T>
class Factorization;
template <Scalar T>
class Kernels;
template <Scalar T>
using MakeFactorization = std::unique_ptr<Factorization<T>> (*)(Method, Kernels<T>&,
                                                                const Variant&);

// All that plans, checks and messages know of a factorization.
struct MethodTraits {
  const char* name = "";     // in job files, reports and saved factors
  const char* title = "";    // in a sentence
  bool rectangular = false;  // it takes any shape
  bool hermitian = false;    // it reads only the lower half, and stores no U
  bool definite = false;     // M = U^H U, so a bad pivot does not show that M is singular
  bool may_grow = false;     // its entries may, so that even a good matrix gets inaccurate factors
  bool perturbs = false;     // it pivots only inside diagonal blocks, and heeds a Variant
  bool splits = false;       // a panel may lie on several process rows
  bool reflects = false;     // by Householder, which needs a Queue's workspace
  std::optional<Index> widest;     // of the panels that a plan chooses for it
  std::optional<Method> fallback;  // where `auto` goes when it breaks down or is inaccurate
  std::optional<Routine> routine;  // the library's, if Factorization::factor_whole is written
  Footer (*footer)(Index width) = nullptr;
  Index (*scratch_columns)(Index width) = [](Index) { return Index{0}; };  // of each Queue
  double (*flops)(double m, double n) = nullptr;  // for the first n real columns of m rows
  PerScalar<MakeFactorization> make;
};

#define LADLE_DECLARE(name) MethodTraits name##_traits();
LADLE_FOR_EACH_METHOD(LADLE_DECLARE)
#undef LADLE_DECLARE

// Of `automatic`, they only name it and rule out no matrix.
const MethodTraits& traits_of(Method method);

std::vector<Method> factorizations();

// Where `auto` starts with a square matrix, and where it ends with any.
constexpr Method first_method(bool hermitian) { return hermitian ? Method::cholesky : Method::lu; }
Method last_resort();

inline const char* name_of(Method method) { return traits_of(method).name; }
inline Index footer_rows(Method method, Index width) {
  return traits_of(method).footer(width).rows;
}

// The real flops that factoring takes for the first `columns` of a matrix with `rows` rows.
double factor_flops(Method method, bool complex, Index rows, Index columns);

}  // namespace ladle::solvers
