#include "solvers/solve/tall/row_passes.hpp"

#include "solvers/matrix/sources/tile_kernels.hpp"
#include "solvers/solve/identity.hpp"

namespace ladle::solvers {
namespace {

// The 2-norms of columns whose rows are spread over the ranks.
std::vector<long double> norms_over_ranks(const ColumnSquares& mine, Comm& comm) {
  std::vector<double> own;
  for (const long double sum : mine.sums()) own.push_back(static_cast<double>(std::sqrt(sum)));
  // Relative to the largest, the squares fit in doubles.
  std::vector<double> largest = own;
  comm.all_reduce(HostSpan<double>(largest), Reduction::max);
  for (std::size_t j = 0; j < own.size(); ++j)
    own[j] = own[j] == 0 ? 0 : std::pow(own[j] / largest[j], 2);
  comm.all_reduce(HostSpan<double>(own), Reduction::sum);
  std::vector<long double> lengths(largest.begin(), largest.end());
  for (std::size_t j = 0; j < own.size(); ++j) lengths[j] *= std::sqrt(own[j]);
  return lengths;
}

// Kahan's summation, since there may be millions of chunks.
template <Scalar T>
void add_compensated(HostMatrix<T> sum, HostMatrix<T> compensation, HostMatrix<T> term) {
  for (Index j = 0; j < sum.columns(); ++j) {
    for (Index i = 0; i < sum.rows(); ++i) {
      const T step = term(i, j) - compensation(i, j);
      const T before = std::exchange(sum(i, j), sum(i, j) + step);
      compensation(i, j) = (sum(i, j) - before) - step;
    }
  }
}

}  // namespace

template <Scalar T>
RowPasses<T>::RowPasses(const Problem& problem, const TallPlan& plan, JobContext& job)
    : problem_(problem),
      plan_(plan),
      comm_(job.comm),
      n_(problem.order()),
      memory_(job.memory, problem, plan),
      staging_(job.device, job.threads, memory_.common.ring, memory_.common.shape),
      transfer_(staging_, job.comm, memory_.messages),
      reading_(memory_.common.decode, job.log),
      input_(problem, scaling(), transfer_, reading_),
      kernels_(open_kernels<T>(memory_.common, job)),
      tall_kernels_(job.device.backend() == Backend::cpu
                        ? make_cpu_tall_kernels(*kernels_)
                        : make_cuda_tall_kernels(*kernels_, memory_.partial_sums.as<T>())),
      tsqr_(n_, {memory_.stack.as<T>(), plan.stack_rows(problem), n_ + plan.block_columns},
            {memory_.footer.as<T>(), footer_rows(Method::qr, plan.width), plan.width},
            memory_.work.as<T>(), *kernels_, transfer_, job.device),
      chunks_(plan, memory_, tsqr_.chunk(plan.chunk_rows, plan.block_columns), input_,
              tsqr_.stream(), job) {
  if (!plan.saves) return;
  checkpoint_.emplace(plan, memory_, tsqr_.triangle(plan.block_columns), tsqr_.stream(), input_,
                      job);
}

template <Scalar T>
HostMatrix<T> RowPasses<T>::on_host(TallBlock which, Index columns) const {
  const Index size = n_ * plan_.block_columns;
  return {memory_.host_blocks.as<T>().subspan(static_cast<Index>(which) * size, size), n_, columns};
}

template <Scalar T>
void RowPasses<T>::through_device(HostMatrix<T> v,
                                  const std::function<void(Matrix<T>)>& work) const {
  const Matrix<T> y = on_device(0, v.columns());
  transfer_.upload(y, v);
  work(y);
  transfer_.download(v, y);
  comm_.broadcast(v.span().bytes(), 0);
}

template <Scalar T>
void RowPasses<T>::for_own_unit_columns(const std::function<void(Range, Matrix<T>)>& work) const {
  for (Index block = comm_.rank(); block * plan_.block_columns < n_; block += comm_.size()) {
    const Range range = chunk_of(n_, plan_.block_columns, block);
    const Matrix<T> y = on_device(0, range.size());
    set_to_identity(y, range, *kernels_, transfer_, tsqr_.stream());
    work(range, y);
  }
}

template <Scalar T>
void RowPasses<T>::measure_each(Range rhs, const typename RowChunks<T>::Work& work) {
  norms().clear(tsqr_.stream());
  const auto measure = [&](const RowChunk<T>& chunk) {
    norms().add(chunk.m, {chunk.rows, {0, n_}}, *kernels_, tsqr_.stream());
    work(chunk);
    if (checkpoint_) checkpoint_->note_rows(chunk.rows.size());
  };
  chunks_.for_each("factor", rhs, measure, checkpoint_ ? checkpoint_->resume() : 0);
  checkpoint_.reset();
  norms().collect(tsqr_.stream(), staging_, comm_);
}

template <Scalar T>
void RowPasses<T>::factor_by_reflections(Range rhs) {
  tsqr_.clear();
  measure_each(rhs, [&](const RowChunk<T>& chunk) { tsqr_.fold(chunk.m, chunk.b); });
  tsqr_.fold_ranks(rhs.size());
}

template <Scalar T>
bool RowPasses<T>::factor_by_gram() {
  Stream& stream = tsqr_.stream();
  const Matrix<T> gram = tsqr_.chunk(n_, 0);
  kernels_->zero(gram, stream);
  measure_each({},
               [&](const RowChunk<T>& chunk) { tall_kernels_->add_gram(gram, chunk.m, stream); });
  transfer_.sum_over_ranks(gram);
  const bool definite = tsqr_.factor_cholesky(gram);
  tile_kernels<T>(staging_.device()).reflect(tsqr_.r(), gram, {true, true}, 1, stream);  // R = L^H
  kernels_->zero_below_diagonal(tsqr_.r(), stream);
  stream.synchronize();
  return !comm_.any(!definite);
}

template <Scalar T>
void RowPasses<T>::sum_residuals(Range rhs, HostMatrix<T> x, HostMatrix<T> sum, const Visit& start,
                                 const Visit& finish) {
  Stream& stream = tsqr_.stream();
  const Index count = x.columns();
  const Matrix<T> factor = on_device(0, count);
  const Matrix<T> term = on_device(1, count);
  const HostMatrix<T> compensation = on_host(TallBlock::spare, count);
  transfer_.upload(factor, x);
  std::ranges::fill(sum.span(), T{0});
  std::ranges::fill(compensation.span(), T{0});
  chunks_.for_each("check", rhs, [&](const RowChunk<T>& chunk) {
    const Matrix<T> r = chunk.spare.left(count);
    if (start) {
      start(chunk.rows, r);
    } else if (rhs.empty()) {
      kernels_->zero(r, stream);
    } else if (r.data() != chunk.b.data()) {
      copy(r, chunk.b, stream);
    }
    kernels_->zero(term, stream);
    tall_kernels_->add_normal_residual(term, r, chunk.m, factor, stream);
    stream.synchronize();
    if (finish) finish(chunk.rows, r);
    transfer_.download(term, [&](const Box& box, HostMatrix<T> tile) {
      add_compensated(sum.block(box), compensation.block(box), tile);
    });
  });
  comm_.all_reduce(sum.span().template as<Real<T>>(), Reduction::sum);
}

template <Scalar T>
std::vector<long double> RowPasses<T>::norms_of_b(Range rhs) const {
  return rhs.empty() ? std::vector<long double>() : norms_over_ranks(chunks_.squares_of_b(), comm_);
}

template <Scalar T>
RhsNorms RowPasses<T>::normal_residual(Range rhs, HostMatrix<T> x, HostMatrix<T> sum) {
  // The norm of M x alone has all of M's rows.
  const Range counted{rhs.empty() ? 0 : problem_.added_rows, problem_.height()};
  ColumnSquares squares(x.columns());
  sum_residuals(rhs, x, sum, {}, [&](Range rows, Matrix<T> r) {
    transfer_.download(r.below(rows.size() - intersect(rows, counted).size()),
                       [&](const Box& box, HostMatrix<T> tile) { squares.add(box.columns, tile); });
  });
  RhsNorms lengths;
  lengths.b = norms_of_b(rhs);
  lengths.residual = norms_over_ranks(squares, comm_);
  return lengths;
}

template <Scalar T>
std::vector<long double> RowPasses<T>::gradient(Range rhs, HostMatrix<T> x, HostMatrix<T> sum) {
  sum_residuals(rhs, x, sum, {}, {});
  return norms_of_b(rhs);
}

template <Scalar T>
void RowPasses<T>::subtract_product(HostMatrix<T> x, HostMatrix<T> y, HostMatrix<T> sum) {
  sum_residuals(
      {}, y, sum, [&](Range rows, Matrix<T> r) { transfer_.upload(r, x.rows(rows)); },
      [&](Range rows, Matrix<T> r) { transfer_.download(x.rows(rows), r); });
}

#define LADLE_INSTANTIATE(T) template class RowPasses<T>
LADLE_FOR_EACH_SCALAR(LADLE_INSTANTIATE);

}  // namespace ladle::solvers
