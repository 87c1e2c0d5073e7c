// Matrices that lie in no file.

#include "solvers/matrix/sources/shifted.hpp"
#include "tests/solvers/harness.hpp"

namespace ladle::solvers::test {
namespace {

// In pinned memory, which the device copies from without the ring.
template <Scalar T>
class InMemory final : public MatrixSource<T> {
 public:
  InMemory(const Dense& a, Layout order, const MatrixTransfer<T>& transfer,
           std::atomic<Index>& fills)
      : MatrixSource<T>(transfer),
        order_(order),
        fills_(fills),
        block_(allocate_host(a.rows * a.columns * size_of<T>)),
        pin_(device().pin(block_.span)),
        values_(block_.span.as<T>(), a.rows, a.columns) {
    for (Index i = 0; i < a.rows; ++i) {
      for (Index j = 0; j < a.columns; ++j) values_(i, j) = narrow<T>(a(i, j));
    }
  }

  Event fill(const Box& box, Matrix<T> to, Stream& stream) const override {
    ++fills_;
    copy(to, values_.block(box), stream);
    return stream.record();
  }

  void read(const Box& box, Layout layout, HostSpan<T> to) const override {
    const HostMatrix<T> from = values_.block(box);
    for (Index i = 0; i < from.rows(); ++i) {
      for (Index j = 0; j < from.columns(); ++j) {
        to[layout == Layout::row_major ? i * from.columns() + j : j * from.rows() + i] = from(i, j);
      }
    }
  }

  Layout cheap_order() const override { return order_; }

 private:
  Layout order_;
  std::atomic<Index>& fills_;
  Block<Space::host> block_;
  Pin pin_;
  HostMatrix<T> values_;
};

class SourcesOnRanks : public testing::Test {
 protected:
  OperandPtr in_memory(const Dense& a, const Shape& shape) {
    const auto operand = std::make_shared<Operand>();
    operand->info = {.where = "memory",
                     .type = element_type_of<Number>(),
                     .shape = shape,
                     .layout = Layout::column_major};
    operand->sources = per_scalar([&]<Scalar T>(T) -> OpenSource<T> {
      return [a, &fills = fills_](const MatrixTransfer<T>& transfer, ReadContext&) {
        return std::make_shared<InMemory<T>>(a, Layout::column_major, transfer, fills);
      };
    });
    return operand;
  }

  Dense solve(const OperandPtr& a, const OperandPtr& b, const Place& place) {
    const JobRun run = system_.run(*make_job_with(system_.spec, a, b, Catalog()), place);
    EXPECT_EQ(run.record.bytes_read, 0);
    EXPECT_EQ(joined(run.record.warnings), "");
    return system_.read("x");
  }

  Dense solve(const Dense& a, const Dense& b, const Place& place) {
    system_.spec.block_size = 4;
    return solve(in_memory(a, {a.rows, a.columns}), in_memory(b, {b.rows, b.columns}), place);
  }

  System system_{identity(1), {}};  // for its output
  std::atomic<Index> fills_ = 0;
};

TEST_F(SourcesOnRanks, EveryStrategyLetsTheSourceFillTheDevice) {
  const Dense x = random_matrix(17, 2, true);
  const Dense square = with_condition(17, 17, true, 10, false);
  const Dense tall = with_condition(50, 17, true, 10, false);
  for (const Place& place : {Place{}, Place{"panels on host", 1.7}, on_disk}) {
    EXPECT_LT(distance(solve(square, square * x, place), x), 1e-13) << place.strategy;
    EXPECT_GT(fills_.exchange(0), 0);
  }
  EXPECT_LT(distance(solve(tall, tall * x, streamed_rows), x), 1e-13);
  EXPECT_GT(fills_, 0);
}

TEST_F(SourcesOnRanks, TrianglesShiftsAndScalesApplyToAnySource) {
  const Dense whole = 1e100 * with_condition(17, 17, true, 10, true);
  const Dense x = random_matrix(17, 1, true);
  Dense half = whole - 3e100 * identity(17);
  for (Index i = 0; i < 17; ++i) {
    for (Index j = 0; j < i; ++j) half(i, j) = NAN;
  }
  system_.spec.triangle = Triangle::upper;
  system_.spec.symmetry = Symmetry::hermitian;
  system_.spec.shift = 3e100;
  EXPECT_LT(distance(solve(half, whole * x, on_disk), x), 1e-13);
}

TEST_F(SourcesOnRanks, ABatch) {
  Dense a(2, 4);
  a.values = {2, 0, 0, 4, 0, 1, 1, 0};
  Dense b(2, 2);
  b.values = {2, 8, 4, 3};
  EXPECT_EQ(solve(in_memory(a, {2, 2, 2}), in_memory(b, {2, 2}), {"batch"}).values,
            (std::vector<Number>{1, 2, 3, 4}));
}

// Reads and fills every box that the cuts give.
void expect_entries(const MatrixSource<Number>& source, const Dense& want) {
  const Block<Space::device> on_device =
      device().allocate(std::ssize(want.values) * size_of<Number>);
  const std::unique_ptr<Stream> stream = device().make_stream();
  const Range cuts[] = {{0, want.rows}, {0, 3}, {2, 30}, {9, want.rows}};
  for (const Range rows : cuts) {
    for (const Range columns : cuts) {
      const Box box{rows, columns};
      std::vector<Number> by_rows(box.size()), by_columns(box.size()), filled(box.size());
      source.read(box, Layout::row_major, by_rows);
      source.read(box, Layout::column_major, by_columns);
      const Matrix<Number> to(on_device.span.as<Number>(), rows.size(), columns.size());
      source.fill(box, to, *stream).synchronize();
      source.transfer().download({filled, rows.size(), columns.size()}, to);
      EXPECT_EQ(filled, by_columns);
      for (Index k = 0; k < box.size(); ++k) {
        ASSERT_EQ(by_rows[k],
                  want(rows.begin + k / columns.size(), columns.begin + k % columns.size()));
        ASSERT_EQ(by_columns[k],
                  want(rows.begin + k % rows.size(), columns.begin + k / rows.size()));
      }
    }
  }
}

TEST(Sources, AdaptorsGiveAnyBox) {
  constexpr Index n = 37;
  const RingShape shape = RingShape::within(0, 0, 1);
  const Block<Space::host> ring = allocate_host(shape.bytes());
  Staging staging(device(), threads(), ring.span, shape);
  Comm alone;
  const MatrixTransfer<Number> transfer(staging, alone, {});
  ASSERT_FALSE(transfer.fits_one_tile(n * n));
  const Block<Space::host> exponents = allocate_host(4 * KiB);
  Workspace memory{{}, Arena(exponents.span)};
  Scaling scaling{{memory, n}, {memory, n}};
  for (Index i = 0; i < n; ++i) {
    scaling.rows.set(i, static_cast<int>(i % 3));
    scaling.columns.set(i, static_cast<int>(-i));
  }

  const Dense a = random_matrix(n, n, true);
  std::atomic<Index> ignored = 0;
  JobLog log;
  ReadContext reading({}, log);
  for (int choice = 0; choice < 8; ++choice) {
    SCOPED_TRACE(choice);
    const bool lower = (choice & 1) != 0;
    const bool hermitian = (choice & 2) != 0;
    Dense want = adjoint(a);
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < n; ++j) {
        if (lower ? i < j : i > j) want(i, j) = hermitian ? a(i, j) : std::conj(a(i, j));
        if (i == j) want(i, j) = (hermitian ? a(i, i).real() : want(i, i)) + 0.5;
        want(i, j) *= std::ldexp(1.0, static_cast<int>(i % 3 - j));
      }
    }
    const Layout order = (choice & 4) != 0 ? Layout::row_major : Layout::column_major;
    SourcePtr<Number> source = std::make_shared<InMemory<Number>>(a, order, transfer, ignored);
    source = std::make_shared<Adjoint<Number>>(source);
    source = std::make_shared<Symmetric<Number>>(source, lower, hermitian);
    source = with_shift(source, {0.5}, reading);
    expect_entries(Scaled<Number>(source, scaling.rows, scaling.columns), want);
  }
}

}  // namespace
}  // namespace ladle::solvers::test
