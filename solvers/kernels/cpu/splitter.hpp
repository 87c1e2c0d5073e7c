#pragma once

#include "solvers/kernels/splitter.hpp"

namespace ladle::solvers::split {

// Half precision in software. It is slower than a plain product, so calibration never chooses it:
// it is here so that a machine without a GPU can test all that stands on split products.
class CpuSplitter final : public Splitter {
 public:
  void survey(const Survey& survey, Stream& stream) override;
  void split(const Split& split, Stream& stream) override;
  void multiply(const Product& product, Stream& stream) override;
};

}  // namespace ladle::solvers::split
