#pragma once

#include "framework/job/form.hpp"
#include "solvers/matrix/sources/description.hpp"

namespace ladle::solvers {

// A source, or a description that holds others.
const form::Form<Description>& matrix_form();

}  // namespace ladle::solvers
