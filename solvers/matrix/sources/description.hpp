#pragma once

#include <optional>
#include <vector>

#include "framework/io/elements/source.hpp"

namespace ladle::solvers {

// The radial function of a kernel.
enum class Radial {
  gaussian,
  matern12,
  matern32,
  matern52,
  linear,
  thin_plate,
  cubic,
  multiquadric
};

// Which of A, its transpose, its conjugate and its adjoint.
struct Reflection {
  bool transposed = false;
  bool conjugated = false;

  Reflection then(Reflection next) const {
    return {transposed != next.transposed, conjugated != next.conjugated};
  }
  bool operator==(const Reflection&) const = default;
};

// A matrix as a job file gives it: an array, or what to make it of.
struct Description {
  enum class Kind { stored, kernel, sum, blocks, diagonal, zero };

  Description() = default;
  Description(Source array) : source(std::move(array)) {}

  bool is_plain() const { return kind == Kind::stored && scale == 1 && !transpose && !conjugate; }

  Kind kind = Kind::stored;
  Source source;  // the array, a kernel's points, or the diagonal

  Radial radial = Radial::gaussian;
  std::optional<Source> to;    // the points of a kernel's columns, if they are others
  std::vector<double> length;  // none, one, or one for each coordinate

  std::vector<Description> terms;
  std::vector<std::vector<Description>> blocks;

  double scale = 1;
  bool transpose = false;
  bool conjugate = false;
};

}  // namespace ladle::solvers
