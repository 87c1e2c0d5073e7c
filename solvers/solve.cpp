#include "solvers/solve.hpp"

namespace ladle::solvers {

std::unique_ptr<Job> make_job(const Spec& /*spec*/, const Catalog& /*catalog*/) {
  fail("this build cannot run `solve` jobs yet.");
}

}  // namespace ladle::solvers
