#pragma once

#include "sort/plan/plan.hpp"

namespace ladle::sort {

// The longest chunk whose columns all find their shared tiles still decoded.
Index rows_decoded_once(const Problem& problem, const Plan& plan);

// The time that a plan will take, from the profile's rates.
double predict_seconds(const Problem& problem, const Plan& plan, const Profile& profile);

}  // namespace ladle::sort
