#pragma once

#include "solvers/sweep/panels.hpp"
#include "solvers/workbench.hpp"

// Factors on their way between the ranks' stores and an output. Both calls are collective.
namespace ladle::solvers {

template <Scalar T>
void save_factors(Workbench<T>& bench, Panels<T>& panels, Method method, const Summary& summary);

// Fills the store and the scaling from the problem's saved factors. Fails if they are damaged.
template <Scalar T>
void load_factors(Workbench<T>& bench, Panels<T>& panels);

}  // namespace ladle::solvers
