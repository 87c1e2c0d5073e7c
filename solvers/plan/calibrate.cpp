#include "solvers/plan/calibrate.hpp"
#include "solvers/kernels/products.hpp"
#include "solvers/plan/batch_cost.hpp"
#include "solvers/plan/library_model.hpp"
#include "solvers/plan/speeds.hpp"
#include "solvers/plan/sweep_fixture.hpp"

namespace ladle::solvers {
namespace {

constexpr Index smallest_order = 64;

// The best time of work that is repeated for about `seconds`, after a first run to load its
// kernels.
double fastest(double seconds, Stream& stream, const std::function<void()>& queue_work) {
  const auto time = [&] {
    const double start = now();
    queue_work();
    stream.synchronize();
    return now() - start;
  };
  time();
  double best = time();
  for (const double end = now() + seconds; now() < end;) best = std::min(best, time());
  return best;
}

class Calibration {
 public:
  Calibration(Device& device, ThreadPool& threads, Bytes device_budget, Profile& profile)
      : device_(device), threads_(threads), budget_(device_budget), profile_(profile) {}

  template <Scalar T>
  void measure_flops(double seconds) {
    const Speeds guess = speeds();
    const Sample sample = update_rate<T>(guess.best_width, seconds);
    profile_.rates[flop_rate_name({is_complex<T>, std::is_same_v<Real<T>, float>})] =
        sample.rate * guess.peak_flops / guess.flop_rate(sample.depth);
  }

  // Products on the tensor cores, with their splitting.
  template <Scalar T>
  void measure_split_flops(double seconds) {
    // A smaller sample would time the launches.
    if (device_.backend() == Backend::cpu || largest_order<T>(4096, true) < 4096) return;
    const Sample sample = update_rate<T>(SplitShape::deepest, seconds, true);
    profile_.rates[split_rate_name({is_complex<T>, true})] =
        sample.rate / Speeds::split_efficiency(sample.depth);
  }

  // Narrow panels reach peak * width / (width + half_speed_width).
  void measure_narrow_updates(double seconds) {
    const Sample sample = update_rate<double>(32, seconds);
    const double width =
        static_cast<double>(sample.depth) * (speeds().peak_flops / sample.rate - 1);
    profile_.tuning[half_speed_width_name] =
        std::clamp<Index>(std::llround(width), 1, widest_panel);
  }

  // A small matrix's time is nearly all latency.
  void measure_panels() {
    const Index n = largest_order<double>(device_.backend() == Backend::cuda ? 1024 : 256);
    factor_seconds(Method::lu, n, n / 2);  // loads the kernels
    profile_.rates[panel_rate_name] = static_cast<double>(n) / factor_seconds(Method::lu, n, n / 2);
  }

  void sweep_panel_widths(double seconds_each) {
    const Speeds guess = speeds();
    const Index n = largest_order<double>(order_for(seconds_each));
    // On a smaller matrix, narrow panels win for reasons that do not hold for large ones.
    if (n < 8 * guess.best_width) return;
    double best = HUGE_VAL;
    for (const Index quarters : {2, 3, 4, 6, 8}) {
      const Index width = std::clamp<Index>(guess.best_width * quarters / 4, 1, widest_panel);
      const double seconds = factor_seconds(Method::lu, n, width);
      if (seconds < best) profile_.tuning[panel_width_name] = width;
      best = std::min(best, seconds);
    }
  }

  // Loading the library, and its kernels for a first small matrix. False if it is not installed.
  bool measure_library_start() {
    const double start = now();
    try {
      query_workspace(device_, call_for(Method::lu, smallest_order));
    } catch (const Error&) {
      return false;  // a job that names it will say why
    }
    const double loading = now() - start;
    if (device_.backend() == Backend::cpu) return true;
    const Index n = largest_for_library(Method::lu, 2048);
    if (n == 0) return true;
    const double first = factor_seconds(Method::lu, n, n, true);
    const double kernels = std::max(first - factor_seconds(Method::lu, n, n, true), 0.0);
    profile_.rates[library_start_rate_name] = 1 / (loading + kernels);
    return true;
  }

  // The library beside the sweep, on a matrix whose LU takes about `seconds`.
  void measure_library(Method method, double seconds) {
    const Speeds guess = speeds();
    const Index n = largest_for_library(method, order_for(seconds));
    // A much smaller one would time their latencies, and so would leaves on one multiprocessor.
    if (2 * n < order_for(seconds) || !device_.info().cooperative_launch) return;
    const double flops = factor_flops(method, false, n, n);
    for (const bool by_library : {false, true}) {
      const auto time = [&] {
        return factor_seconds(method, n, guess.panel_width(n, 1), by_library);
      };
      const double first = time();  // with the loading of kernels
      profile_.rates[by_library ? library_rate_name(method) : sweep_rate_name(method)] =
          flops / std::min(first, time());
    }
  }

  bool has_room() const {
    return SweepFixture<std::complex<double>>::device_bytes(Method::lu, smallest_order, 1) <=
           budget_;
  }

 private:
  struct Sample {
    Index depth = 0;
    double rate = 0;  // real flops a second
  };

  Speeds speeds() const { return {profile_, device_, {}}; }

  template <Scalar T>
  Index largest_order(Index most, bool split = false) const {
    return smallest_order * largest_that(1, most / smallest_order, [&](Index multiple) {
             const Index n = multiple * smallest_order;
             return SweepFixture<T>::device_bytes(Method::lu, n, split ? n / 4 : 1, split) <=
                    budget_;
           });
  }

  Index order_for(double lu_seconds) const {
    return std::llround(std::cbrt(1.5 * lu_seconds * speeds().peak_flops));
  }

  static LibraryCall call_for(Method method, Index n) {
    return {traits_of(method).routine.value(), {}, n, n, n};
  }

  static Footprint library_bytes(Index n, const Footprint& workspace) {
    return footprint_of([&](Workspace& sizing) { LibraryMemory(sizing, n, workspace); });
  }

  // 0 if none fits.
  Index largest_for_library(Method method, Index most) const {
    return smallest_order * largest_that(0, most / smallest_order, [&](Index multiple) {
             const Index n = multiple * smallest_order;
             return SweepFixture<double>::device_bytes(method, n, speeds().panel_width(n, 1)) +
                        library_bytes(n, query_workspace(device_, call_for(method, n))).device <=
                    budget_;
           });
  }

  double factor_seconds(Method method, Index n, Index width, bool by_library = false) {
    SweepFixture<double> fixture(device_, threads_, method, n, width);
    fixture.fill(fixture.matrix(), traits_of(method).definite);
    if (!by_library) return fixture.factor();
    const Footprint workspace = query_workspace(
        device_, {traits_of(method).routine.value(), {}, n, n, fixture.matrix().stride()});
    const Footprint bytes = library_bytes(n, workspace);
    const Block<Space::device> on_device = device_.allocate(bytes.device);
    const Block<Space::host> on_host = allocate_host(bytes.host);
    Workspace memory{Arena(on_device.span), Arena(on_host.span)};
    return fixture.factor(make_library<double>(device_, {memory, n, workspace}).get());
  }

  // Times trailing updates, by a panel of up to `width` columns, for about `seconds`.
  template <Scalar T>
  Sample update_rate(Index width, double seconds, bool split = false) {
    const Index n = largest_order<T>(device_.backend() == Backend::cuda ? 8192 : 1024, split);
    const Index depth = std::min(width, n / 4);
    SweepFixture<T> fixture(device_, threads_, Method::lu, n, split ? depth : 1, 1, split);
    const Matrix<T> panel = fixture.matrix().left(depth).below(depth);
    const Matrix<T> rest = fixture.matrix().right_of(depth).below(depth);
    fixture.fill(panel);
    fixture.kernels().zero(rest, fixture.stream());
    const double best = fastest(seconds, fixture.stream(), [&] {
      Products<T>(fixture.kernels(), fixture.panels().trailing().split, fixture.stream())
          .multiply(-1, Op::plain, panel, Op::adjoint, panel, 1, rest);
    });
    return {depth, (is_complex<T> ? 8 : 2) *
                       static_cast<double>(rest.rows() * rest.columns() * depth) / best};
  }

  Device& device_;
  ThreadPool& threads_;
  Bytes budget_;
  Profile& profile_;
};

}  // namespace

void calibrate(Device& device, ThreadPool& threads, Effort effort, Bytes device_budget,
               Profile& profile) {
  Calibration calibration(device, threads, device_budget, profile);
  if (calibration.has_room()) {
    calibration.measure_flops<double>(effort == Effort::quick ? 0.03 : 0.3);
    calibration.measure_panels();
    if (effort == Effort::full) {
      calibration.measure_flops<float>(0.2);
      calibration.measure_flops<std::complex<float>>(0.2);
      calibration.measure_flops<std::complex<double>>(0.2);
      calibration.measure_narrow_updates(0.2);
      calibration.sweep_panel_widths(0.5);
      calibration.measure_split_flops<float>(0.2);
      calibration.measure_split_flops<std::complex<float>>(0.2);
    } else if (device.backend() == Backend::cuda) {
      calibration.measure_flops<float>(0.01);
      calibration.measure_split_flops<float>(0.01);
    }
  }
  if (effort == Effort::full || device.backend() == Backend::cpu) {
    batch::calibrate(device, threads, device_budget, profile);
  }
  // A job that does not take cuSOLVER must not pay for loading it.
  if (effort == Effort::quick && device.backend() == Backend::cuda) return;
  if (!calibration.measure_library_start()) return;
  fit_library_models(device, profile);
  if (effort == Effort::quick) return;
  for (const Method method : factorizations()) {
    if (traits_of(method).routine) calibration.measure_library(method, 0.15);
  }
}

}  // namespace ladle::solvers
