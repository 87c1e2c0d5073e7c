#pragma once

#include "solvers/batch/work.hpp"

namespace ladle::solvers::batch {

// laswp, trsm and gemm: gives the other columns of work.factors the steps of a factored panel.
// Every thread runs this on a system of its own, which rules out BLAS (see openblas::run).
// It uses the processor's widest vectors, of up to `widest` bytes.
template <class N>
void apply_panel_on_cpu(const Work<N>& work, Interval panel, int widest = 64);

}  // namespace ladle::solvers::batch
