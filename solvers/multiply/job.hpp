#pragma once

#include "framework/job/form.hpp"
#include "solvers/multiply/product.hpp"

namespace ladle::solvers::multiply {

form::Form<Spec> fields();

// Reads the inputs' metadata, and fails where it does not suit the job.
std::unique_ptr<Job> make_job(const Spec& spec, const Catalog& catalog);

}  // namespace ladle::solvers::multiply
