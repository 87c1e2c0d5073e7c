#pragma once

#include "solvers/sweep/factors.hpp"
#include "solvers/sweep/plan.hpp"

namespace ladle::solvers {

// The host memory that HostFactors work in.
Bytes host_solver_bytes(const SweepLayout& layout);

// Factors that lie wholly in host memory, with the CPU as their device. To solve for a few columns
// it reads them once, which is less work than copying them to a GPU.
template <Scalar T>
class HostFactors {
 public:
  // For a job on one rank.
  HostFactors(Method method, const SweepLayout& layout, const SweepJobMemory& memory,
              Workbench<T>& bench);

  // As in Factors, for up to `few_columns` of an X on the job's own device, which must be idle.
  void take_steps(Factor factor, Op op, Matrix<T> x, Range panels);

 private:
  std::unique_ptr<Device> cpu_;
  std::unique_ptr<Kernels<T>> kernels_;
  std::unique_ptr<Factorization<T>> method_;
  SweepLayout layout_;
  Workspace work_;
  SweepMemory memory_;
  Store store_;
  Panels<T> panels_;
};

}  // namespace ladle::solvers
