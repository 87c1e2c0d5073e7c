#pragma once

#include <cstring>
#include <random>

#include "framework/io/array/held.hpp"
#include "solvers/multiply/job.hpp"
#include "tests/solvers/harness.hpp"

// Described matrices, each with its entries written out.
namespace ladle::solvers::test {

struct Known {
  Description description;
  Dense values;
};

inline double phi(Radial radial, double r) {
  const double table[] = {std::exp(-r * r / 2),
                          std::exp(-r),
                          (1 + std::sqrt(3) * r) * std::exp(-std::sqrt(3) * r),
                          (1 + std::sqrt(5) * r + 5 * r * r / 3) * std::exp(-std::sqrt(5) * r),
                          -r,
                          r == 0 ? 0 : r * r * std::log(r),
                          r * r * r,
                          -std::hypot(1, r)};
  return table[static_cast<int>(radial)];
}

inline Known reflected(Known known, bool transpose, bool conjugate, double scale = 1) {
  known.description.transpose ^= transpose;
  known.description.conjugate ^= conjugate;
  known.description.scale *= scale;
  known.values = scale * (transpose ? adjoint(known.values) : known.values);
  for (Number& value : known.values.values)
    value = transpose != conjugate ? std::conj(value) : value;
  return known;
}

inline Known sum_of(const Known& one, const Known& other) {
  Known sum{{}, one.values - -1.0 * other.values};
  sum.description.kind = Description::Kind::sum;
  sum.description.terms = {one.description, other.description};
  return sum;
}

// With zeros in the last corner.
inline Known bordered(const Known& a, const Known& right, const Known& below) {
  Known whole{{},
              Dense(a.values.rows + below.values.rows, a.values.columns + right.values.columns)};
  Description zero;
  zero.kind = Description::Kind::zero;
  whole.description.kind = Description::Kind::blocks;
  whole.description.blocks = {{a.description, right.description}, {below.description, zero}};
  const auto put = [&](const Dense& block, Index top, Index left) {
    for (Index i = 0; i < block.rows; ++i) {
      for (Index j = 0; j < block.columns; ++j) whole.values(top + i, left + j) = block(i, j);
    }
  };
  put(a.values, 0, 0);
  put(right.values, 0, a.values.columns);
  put(below.values, a.values.rows, 0);
  return whole;
}

// Makes random inputs, in files or in memory.
class WithKnownMatrices : public testing::Test {
 protected:
  Index below(Index end) { return static_cast<Index>(random_() % end); }

  Known array(const Dense& values, bool complex = false) {
    const Layout layout = below(2) == 0 ? Layout::row_major : Layout::column_major;
    const std::string name = std::to_string(++files_);
    if (holds_arrays_) return {hold(name, values, {complex}, layout), values};
    return {system_.store(name, values, {complex}, layout), values};
  }

  // As a caller's array that lies on the device.
  Source hold(const std::string& name, const Dense& values, ScalarType type, Layout layout) {
    const bool by_rows = layout == Layout::row_major;
    const Bytes size = element_type(type).size;
    const std::vector<Bytes> strides{by_rows ? values.columns * size : size,
                                     by_rows ? size : values.rows * size};
    std::vector<std::byte> bytes(values.values.size() * size);
    dispatch(type, [&]<Scalar T>(T) {
      for (Index i = 0; i < values.rows; ++i) {
        for (Index j = 0; j < values.columns; ++j) {
          const T value = narrow<T>(values(i, j));
          std::memcpy(&bytes[i * strides[0] + j * strides[1]], &value, sizeof(T));
        }
      }
    });
    const Held& held = held_.emplace_back(Held{device().allocate(std::ssize(bytes)), bytes});
    with_staging([&](Staging& staging) { staging.upload(held.block.span, held.bytes); });
    Address address{held.block.span.data()};
    if (device().backend() == Backend::cuda) address.gpu = world().rank() % find_gpus().count;
    const ArrayInfo info{
        .where = name, .type = element_type(type), .shape = {values.rows, values.columns}};
    const HeldArrays arrays{{held_array(info, {info.type}, address, strides)}};
    Source source{.file = name, .held = std::make_shared<HeldArrays>(arrays)};
    EXPECT_FALSE(
        rows_on_device(*Catalog().array(source), {0, values.rows}, layout, device()).empty());
    return source;
  }

  void expect_held_arrays_unchanged() {
    for (const Held& held : std::exchange(held_, {})) {
      std::vector<std::byte> bytes(held.bytes.size());
      with_staging([&](Staging& staging) { staging.download(bytes, held.block.span); });
      EXPECT_TRUE(bytes == held.bytes);
    }
  }
  Known array(Index m, Index n, bool complex = false) {
    return array(random_matrix(m, n, complex, random_()), complex);
  }

  // Far from the origin.
  Known points(Index count, Index axes) {
    Dense values = random_matrix(count, axes, false, random_());
    for (Number& value : values.values) value += 5e6;
    return array(values);
  }

  static Known kernel(Radial radial, const Known& from, const Known& to) {
    Known known{from.description, Dense(from.values.rows, to.values.rows)};
    Description& description = known.description;
    description.kind = Description::Kind::kernel;
    description.radial = radial;
    description.to = to.description.source;
    for (Index axis = 0; axis < from.values.columns; ++axis)
      description.length.push_back(0.7 + 0.3 * static_cast<double>(axis));
    for (Index i = 0; i < known.values.rows; ++i) {
      for (Index j = 0; j < known.values.columns; ++j) {
        double square = 0;
        for (Index axis = 0; axis < from.values.columns; ++axis) {
          square +=
              std::norm((from.values(i, axis) - to.values(j, axis)) / description.length[axis]);
        }
        known.values(i, j) = phi(radial, std::sqrt(square));
      }
    }
    return known;
  }

  Known diagonal(Index n, bool complex) {
    const Known vector = array(n, 1, complex);
    Known known{vector.description, Dense(n, n)};
    known.description.kind = Description::Kind::diagonal;
    for (Index i = 0; i < n; ++i) known.values(i, i) = vector.values(i, 0);
    return known;
  }

  Known any(Index m, Index n, bool complex, int depth = 2) {
    const bool transpose = below(2) == 0;
    if (transpose) std::swap(m, n);
    const Index choice = below(depth > 0 ? 5 : 2);
    const Index top = 1 + below(m);
    const Index left = 1 + below(n);
    const auto part = [&](Index rows, Index columns) {
      return any(rows, columns, complex, depth - 1);
    };
    Known known;
    if (choice == 0) {
      const Index axes = 1 + below(3);
      const Known from = points(m, axes);
      const Known to = points(n, axes);
      known = kernel(static_cast<Radial>(below(8)), from, to);
    } else if (choice == 1) {
      known = array(m, n, complex);
    } else if (choice == 2 || top == m || left == n) {
      const Known first = part(m, n);
      known = sum_of(first, m == n ? diagonal(n, complex) : part(m, n));
    } else {
      const Known corner = part(top, left);
      const Known right = part(top, n - left);
      known = bordered(corner, right, part(m - top, left));
    }
    const bool conjugate = below(2) == 0;
    return reflected(known, transpose, conjugate, below(2) == 0 ? 1 : -0.3);
  }

  JobRun run_product(const Known& a, const Known& b, double room, bool single = false) {
    const auto job =
        multiply::make_job({a.description, b.description, single, system_.spec.output}, Catalog());
    const std::string name = job->strategies({1, 1, {}, {}, device()}).at(0).name;
    return system_.run(*job, {name.c_str(), room});
  }

  Strategy expect_product(const Known& a, const Known& b, double room, bool single = false) {
    const JobRun run = run_product(a, b, room, single);
    EXPECT_EQ(joined(run.record.warnings), "");
    EXPECT_LT(distance(system_.read("c"), a.values * b.values), single ? 1e-5 : 1e-13)
        << run.strategy.detail;
    return run.strategy;
  }

  System system_{identity(1), {}};
  std::mt19937_64 random_{5};
  int files_ = 0;
  bool holds_arrays_ = false;

 private:
  struct Held {
    Block<Space::device> block;
    std::vector<std::byte> bytes;
  };

  static void with_staging(const std::function<void(Staging&)>& work) {
    const RingShape shape = RingShape::within(0, 0, 1);
    const Block<Space::host> ring = allocate_host(shape.bytes());
    Staging staging(device(), threads(), ring.span, shape);
    work(staging);
  }

  std::vector<Held> held_;
};

}  // namespace ladle::solvers::test
