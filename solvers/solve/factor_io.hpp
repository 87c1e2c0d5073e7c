#pragma once

#include "solvers/matrix/panel_store.hpp"
#include "solvers/solve/input.hpp"

// Factors on their way between the ranks' stores and an output. All calls are collective.
namespace ladle::solvers {

template <Scalar T>
void save_factors(const Problem& problem, const Scaling& scaling, PanelStore<T>& panels,
                  Method method, const Summary& summary, ReadContext& reading, JobContext& job);

// Fills the store and the scaling from the problem's saved factors. Fails if they are damaged.
template <Scalar T>
void load_factors(const Problem& problem, Scaling& scaling, PanelStore<T>& panels,
                  ReadContext& reading);

// Whether the saved factors are those of another matrix than `a`, with which the probes have that
// backward error. Fails if so, unless refinement can repair all that the job asks for.
template <Scalar T>
bool are_mismatched(const Input<T>& input, double probe_error);

}  // namespace ladle::solvers
