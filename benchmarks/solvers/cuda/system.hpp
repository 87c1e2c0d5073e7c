#pragma once

#include <cstdio>

#include "benchmarks/solvers/cuda/peer.hpp"
#include "benchmarks/solvers/cuda/random.hpp"
#include "solvers/checks/condition.hpp"
#include "solvers/plan/speeds.hpp"
#include "solvers/plan/sweep_fixture.hpp"

namespace ladle::solvers {

struct Case {
  std::string name;
  Method method;
  Index n;
  Index width = 0;
  Index slabs = 1;

  // Long ones need fewer to time them well.
  int turns() const { return n > 49152 ? 1 : 3; }
};

// A x = b, made on the device. A is made again whenever it is needed, so it needs no second copy.
template <Scalar T>
class System {
 public:
  System(const Case& what, Device& device, Matrix<T> a, Stream& stream)
      : case_(what),
        kernels_(make_kernels<T>(device, {})),
        stream_(stream),
        block_(device.allocate(2 * what.n * size_of<T>)),
        a_(a),
        x_(block_.span.as<T>(), what.n, 1),
        r_(block_.span.as<T>().from(what.n), what.n, 1) {}

  Kernels<T>& kernels() const { return *kernels_; }
  Matrix<T> a() const { return a_; }
  Matrix<T> x() const { return x_; }
  Matrix<T> r() const { return r_; }

  // Makes A, and puts b in x and r.
  void make() const {
    make_a();
    make_b(x_);
    make_b(r_);
    stream_.synchronize();
  }

  // Of x, whose residual it leaves in r.
  double backward_error() const {
    make_b(r_);
    kernels_->subtract_product(r_, Op::plain, a_, x_, stream_);
    // One column's norm is a lower bound on the matrix's.
    return norm(r_) / (norm(a_.left(1)) * norm(x_));
  }

  double checked_error(const char* who) const {
    make_a();
    const double error = backward_error();
    if (!(error < epsilon<T> * std::max(30.0, static_cast<double>(case_.n) / 8))) {
      fail("{}: {} has a backward error of {:.1e}.", case_.name, who, error);
    }
    return error;
  }

  // Between the host and the device, once the stream has done its work.
  template <class Number>
  void copy_vector(Number* to, const Number* from) const {
    cuda::check(
        cudaMemcpyAsync(to, from, case_.n * sizeof(Number), cudaMemcpyDefault, native(stream_)),
        "copying a vector");
    stream_.synchronize();
  }

 private:
  void make_a() const { fill_random(a_, 0, 0, case_.n, traits_of(case_.method).definite, stream_); }
  void make_b(Matrix<T> to) const { fill_random(to, 0, case_.n, case_.n, false, stream_); }

  double norm(Matrix<T> vector) const {
    std::vector<T> values(case_.n);
    copy_vector(values.data(), vector.data());
    return one_norm(HostSpan<T>(values));
  }

  const Case& case_;
  std::unique_ptr<Kernels<T>> kernels_;
  Stream& stream_;
  Block<Space::device> block_;
  Matrix<T> a_;
  Matrix<T> x_;
  Matrix<T> r_;
};

// The sweep, as the planner would set it up.
template <Scalar T>
SweepFixture<T> fixture_for(const Case& what, Device& device, ThreadPool& threads) {
  const Speeds speeds({}, device, {is_complex<T>, std::same_as<Real<T>, float>});
  const Index width = std::min(what.width > 0 ? what.width : speeds.panel_width(what.n, 1), what.n);
  return {device, threads, what.method, what.n, width, what.slabs, speeds.splits(width)};
}

struct Outcome {
  double seconds = HUGE_VAL;  // the best
  double error = 0;           // the worst

  void add(double time, double backward_error) {
    seconds = std::min(seconds, time);
    error = std::max(error, backward_error);
  }
};

inline void print_row(const Case& what, const Outcome& ours, const Outcome& theirs) {
  fmt::print(stderr, "{}: backward errors of {:.1e}, and cuSOLVER's {:.1e}\n", what.name,
             ours.error, theirs.error);
  fmt::print(
      R"({{"case": "{}, n = {}{}", "peer": "cuSOLVER", "ladle_seconds": {:.4f}, "peer_seconds": {:.4f}}})"
      "\n",
      what.name, what.n, what.slabs == 1 ? "" : fmt::format(", in {} slabs", what.slabs),
      ours.seconds, theirs.seconds);
  std::fflush(stdout);
}

}  // namespace ladle::solvers
