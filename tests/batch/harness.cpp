#include "tests/batch/harness.hpp"

#include <algorithm>
#include <cstring>
#include <random>
#include "solvers/matrix/sources/stored.hpp"

namespace ladle::solvers::batch {
namespace {

using Wide = std::complex<long double>;

class StackArray : public Array {
 public:
  StackArray(Stack stack, ElementType type)
      : Array({.name = "data", .where = "memory", .type = std::move(type), .shape = stack.shape}),
        stack_(std::move(stack)) {}

  DecodeNeed decode_need(int) const override { return {}; }

  void read(const Box& box, Layout layout, HostBytes to, ReadContext& context) const override {
    LADLE_ASSERT(layout == Layout::row_major && to.size() >= box.size() * type().size);
    const Index width = columns();
    std::byte* next = to.data();
    for (Index i = box.rows.begin; i < box.rows.end; ++i) {
      for (Index j = box.columns.begin; j < box.columns.end; ++j, next += type().size) {
        std::memcpy(next, &stack_.values.at(i * width + j), type().size);  // the real part is first
      }
    }
    context.log().count_read(box.size() * type().size);
  }

 private:
  Stack stack_;
};

Stack read_stack(const Array& array) {
  JobLog log;
  std::vector<std::byte> memory(array.decode_need(1).least);
  ReadContext context(memory, log);
  Stack stack(array.shape());
  if (stack.values.empty()) return stack;
  read_as(array, {{0, array.rows()}, {0, array.columns()}}, Layout::row_major,
          HostSpan<Value>(stack.values), context);
  return stack;
}

long double column_norm(const std::vector<Wide>& matrix, Index n) {
  std::vector<long double> sums(n);
  for (Index i = 0; i < n * n; ++i) sums[i % n] += std::abs(matrix[i]);
  return *std::max_element(sums.begin(), sums.end());
}

}  // namespace

void Stack::set(Index s, const std::function<Value(Index, Index)>& entry) {
  for (Index i = 0; i < extent(1); ++i) {
    for (Index j = 0; j < extent(2); ++j) (*this)(s, i, j) = entry(i, j);
  }
}

Stack random_stack(const Shape& shape, bool complex, unsigned seed) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<float> uniform(-1, 1);
  Stack stack(shape);
  for (Value& value : stack.values) value = {uniform(engine), complex ? uniform(engine) : 0};
  return stack;
}

Stack definite_stack(Index count, Index n, bool complex) {
  const Stack half = random_stack({count, n, n}, complex);
  Stack stack = half;
  for (Index s = 0; s < count; ++s) {
    stack.set(s, [&](Index i, Index j) {
      return i == j ? Value(1.5 * n) : i > j ? half(s, i, j) : std::conj(half(s, j, i));
    });
  }
  return stack;
}

Stack identities(Index count, Index n) {
  Stack stack({count, n, n});
  for (Index s = 0; s < count; ++s) stack.set(s, [](Index i, Index j) { return i == j ? 1 : 0; });
  return stack;
}

ArrayPtr array_of(const Stack& stack) {
  const bool real = std::all_of(stack.values.begin(), stack.values.end(),
                                [](Value value) { return value.imag() == 0; });
  return std::make_shared<StackArray>(stack,
                                      real ? element_type_of<double>() : element_type_of<Value>());
}

std::vector<int> Solved::info() const {
  std::vector<int> all;
  for (const Value value : (*this)["info"].values) all.push_back(static_cast<int>(value.real()));
  return all;
}

std::string Solved::warnings() const {
  std::string all;
  for (const std::string& warning : run.record.warnings) all += warning + "\n";
  return all;
}

Solved solve(const Stack& a, const Stack& b, Spec spec, const Footprint& budget) {
  const test::Folder folder;
  spec.output = {folder / "out.h5"};
  const auto job =
      make_job_with(spec, stored(array_of(a)),
                    b.shape.empty() ? nullptr : stored(array_of(b), Tiny::kept), Catalog());
  Solved solved{test::run_job(*job, spec.output, budget)};
  for (const DatasetSpec& dataset : job->outputs()) {
    const ArrayPtr array = Catalog().array({spec.output.file, dataset.path});
    solved.datasets[array->info().name] = read_stack(*array);
    solved.types[array->info().name] = array->type().name();
  }
  return solved;
}

double backward_error(const Stack& a, const Stack& x, const Stack& b, Index s, Index column) {
  const Index n = a.extent(1);
  long double residual = 0, a_norm = 0, x_norm = 0, b_norm = 0;
  for (Index i = 0; i < n; ++i) {
    Wide rest = b(s, i, column);
    long double sum = 0;
    for (Index j = 0; j < n; ++j) {
      rest -= Wide(a(s, i, j)) * Wide(x(s, j, column));
      sum += std::abs(Wide(a(s, i, j)));
    }
    if (!std::isfinite(std::abs(rest))) return HUGE_VAL;
    residual = std::max(residual, std::abs(rest));
    a_norm = std::max(a_norm, sum);
    x_norm = std::max(x_norm, std::abs(Wide(x(s, i, column))));
    b_norm = std::max(b_norm, std::abs(Wide(b(s, i, column))));
  }
  return residual == 0 ? 0 : static_cast<double>(residual / (a_norm * x_norm + b_norm));
}

Reference::Reference(const Stack& a, Index s) {
  const Index n = a.extent(1);
  std::vector<Wide> m(a.values.begin() + s * n * n, a.values.begin() + (s + 1) * n * n);
  const long double norm = column_norm(m, n);
  for (Index k = 0; k < n; ++k) {
    Index row = k, column = k;
    for (Index i = k; i < n; ++i) {
      for (Index j = k; j < n; ++j) {
        if (std::norm(m[i * n + j]) > std::norm(m[row * n + column])) row = i, column = j;
      }
    }
    for (Index j = 0; j < n; ++j) std::swap(m[k * n + j], m[row * n + j]);
    for (Index i = 0; i < n; ++i) std::swap(m[i * n + k], m[i * n + column]);
    const Wide pivot = std::exchange(m[k * n + k], 1);
    logdet += static_cast<double>(std::log(std::abs(pivot)));
    sign *= Value(pivot / std::abs(pivot)) * ((row != k) == (column != k) ? 1.0 : -1.0);
    for (Index j = 0; j < n; ++j) m[k * n + j] /= pivot;
    for (Index i = 0; i < n; ++i) {
      if (i == k) continue;
      const Wide factor = std::exchange(m[i * n + k], 0);
      for (Index j = 0; j < n; ++j) m[i * n + j] -= factor * m[k * n + j];
    }
  }
  // The swaps have only permuted the inverse's rows and columns, which leaves its norm alone.
  rcond = static_cast<double>(1 / (norm * column_norm(m, n)));
}

}  // namespace ladle::solvers::batch
