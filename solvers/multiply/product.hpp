#pragma once

#include "solvers/described/composition.hpp"

namespace ladle::solvers::multiply {

// A `multiply` job, as its job file gives it.
struct Spec {
  Description a;
  Description b;
  bool single = false;
  OutputName output;
};

// Random vectors that check each block of the product.
inline constexpr Index probes = 2;

// C = A B, found to be sound. A is m by k, and B is k by n.
struct Product {
  Product(const Spec& spec, const Catalog& catalog);

  Bytes scalar_bytes() const { return element_type(type).size; }
  double flops(Index rows, Index columns, Index depth) const;

  // The smallest box that holds the entries of `tiled` which lie in `box`.
  Box extent(const Box& box) const;

  // B = ratio A^T, or ratio A^H. Half of C then stands for the rest.
  struct Mirror {
    double ratio;
    Reflection reflection;
  };

  Index m = 0;
  Index n = 0;
  Index k = 0;
  ScalarType type;
  std::vector<Term> fused;  // kernels of A that multiply B without a tile
  Composition tiled;        // the rest of A
  OperandPtr a;             // of `tiled`
  OperandPtr b;
  std::optional<Mirror> mirror;
  DatasetSpec c;
  std::vector<std::string> warnings;
  std::function<DecodeNeed(int threads)> decode_need;
};

}  // namespace ladle::solvers::multiply
