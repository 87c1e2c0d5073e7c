#pragma once

#include "framework/job/profile.hpp"
#include "solvers/kernels/library.hpp"

// What the profile says of the library's workspace, so that planning need not load the library.
namespace ladle::solvers {

// "solve.getrf.float64". An item is an entry of the matrix, or for geqrf and LAPACK's gesvd a
// column. The matrix itself is not counted. Workspace in host memory, where there is any, has a
// model whose name ends in ".host".
std::string model_name(Routine routine, ScalarType type);

// Adds a model for each routine and type that asks for workspace.
void fit_library_models(Device& device, Profile& profile);

// From the call's model, or failing that a guess. A run confirms it with query_workspace().
Footprint modelled_workspace(const Profile& profile, Backend backend, const LibraryCall& call);

}  // namespace ladle::solvers
