#pragma once

#include <string>

#include "solvers/problem/problem.hpp"

// What a job says when its input or its factors cannot be used.
namespace ladle::solvers {

[[noreturn]] void fail_not_finite(const Operand& operand, ScalarType type,
                                  std::complex<double> value, Index row, Index column);

// `error` is the backward error that refinement ended with.
[[noreturn]] void fail_inaccurate(const Problem& problem, Method method, double error);

[[noreturn]] void fail_inaccurate_inverse(const Problem& problem, Method method, double error);

// Fails on an exactly zero pivot, or one that Cholesky cannot take the root of.
[[noreturn]] void fail_broken_down(const Problem& problem, Method method, Index position,
                                   bool finite, bool shift_lost);

// For saved factors of another matrix than `a`.
std::string mismatched_factors(const Problem& problem);

// For factors whose backward error is more than a stable method's.
void warn_of_inaccurate_factors(const Problem& problem, double error, JobLog& log);

// What to do about a `shift` that rounding removes.
std::string shift_name(const Problem& problem);
const char* lost_shift_advice(ScalarType type);

}  // namespace ladle::solvers
