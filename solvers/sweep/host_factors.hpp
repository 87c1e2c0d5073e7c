#pragma once

#include "solvers/sweep/factors.hpp"
#include "solvers/workbench.hpp"

namespace ladle::solvers {

// The host memory that HostFactors work in.
Bytes host_solver_bytes(const SweepLayout& layout);

// Factors that lie wholly in host memory, with the CPU as their device. To solve for a few columns
// it reads them once, which is less work than copying them to a GPU.
template <Scalar T>
class HostFactors {
 public:
  // It borrows the bench's ring and relay, so the bench must move nothing during its calls.
  HostFactors(Method method, const SweepLayout& layout, HostBytes store, HostBytes work,
              const WorkbenchMemory& bench, JobContext& job);

  // Collective. As Factors::solve, for the same block of up to `few_columns` on all ranks.
  void solve(Op op, HostMatrix<T> from, HostMatrix<T> to);

 private:
  std::unique_ptr<Device> cpu_;
  std::unique_ptr<Kernels<T>> kernels_;
  std::unique_ptr<Factorization<T>> method_;
  SweepLayout layout_;
  Workspace work_;
  SweepMemory memory_;
  Staging staging_;
  Mover<T> mover_;
  Store store_;
  Panels<T> panels_;
};

}  // namespace ladle::solvers
