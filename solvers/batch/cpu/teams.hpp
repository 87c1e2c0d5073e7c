#pragma once

#include <array>

#include "solvers/batch/cpu/panel.hpp"

// On the CPU a team is one thread, whose loops the compiler vectorizes.
namespace ladle::solvers::batch {

// For systems so small that a call would cost as much as a loop.
struct Thread {
  template <class Body>
  void each(int begin, int end, Body body) const {
#pragma omp simd
    for (int i = begin; i < end; ++i) body(i);
  }

  template <class N, class Value>
  void assign(Square<N> to, Interval rows, Interval columns, Value value) const {
    for (int j = columns.begin; j < columns.end; ++j) {
      each(rows.begin, rows.end, [&](int i) { to(i, j) = value(i, j); });
    }
  }

  template <class Term>
  double sum(int begin, int end, Term term) const {
    return fold<Sum<double>>({begin, end}, term);
  }

  template <class Term>
  double max(int begin, int end, Term term) const {
    return fold<Largest>({begin, end}, term);
  }
};

// Compiled for each width of vector, and chosen as the program loads. Clang cannot clone templates.
#if defined(__x86_64__) && !defined(__clang__)
#define LADLE_WIDEST \
  [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"), gnu::flatten]]
#else
#define LADLE_WIDEST
#endif

// GCC 13.3 crashes as it clones a template that other units could share.
namespace {

// For the larger ones: each loop uses the widest vectors that the processor has.
class VectorThread {
 public:
  static constexpr int block = 8;

  template <class Body>
  LADLE_WIDEST static void each(int begin, int end, Body body) {
    Thread().each(begin, end, body);
  }

  // In square tiles, since `value` may read along rows.
  template <class N, class Value>
  LADLE_WIDEST static void assign(Square<N> to, Interval rows, Interval columns, Value value) {
    for (int first = columns.begin; first < columns.end; first += block) {
      const int last = up_to(first, block, columns.end).end;
      const int ragged = rows.size() % block;
      for (int j = first; j < last; ++j) {
        for (int i = rows.begin; i < rows.begin + ragged; ++i) to(i, j) = value(i, j);
      }
      for (int top = rows.begin + ragged; top < rows.end; top += block) {
        for (int j = first; j < last; ++j) {
          in_lanes([&](int lane) { to(top + lane, j) = value(top + lane, j); });
        }
      }
    }
  }

  template <class Term>
  LADLE_WIDEST static double sum(int begin, int end, Term term) {
    return fold_in_lanes<Sum<double>>({begin, end}, term);
  }

  template <class Term>
  LADLE_WIDEST static double max(int begin, int end, Term term) {
    return fold_in_lanes<Largest>({begin, end}, term);
  }

  template <class Fold, class Term, class Finish>
  LADLE_WIDEST static void fold_rows(Interval rows, Interval columns, Term term, Finish finish) {
    constexpr int band = 256;
    alignas(64) std::array<typename Fold::Value, band> values;
    for (int top = rows.begin; top < rows.end; top += band) {
      const int height = up_to(top, band, rows.end).size();
      const auto each_row = [&](auto body) { Thread().each(0, height, body); };
      each_row([&](int i) { values[i] = Fold::start(); });
      int j = columns.begin;
      for (; j + block <= columns.end; j += block) {
        each_row([&](int i) {
          auto value = values[i];
#pragma GCC unroll 8
          for (int k = 0; k < block; ++k) value = Fold::join(value, term(top + i, j + k));
          values[i] = value;
        });
      }
      for (; j < columns.end; ++j) {
        each_row([&](int i) { values[i] = Fold::join(values[i], term(top + i, j)); });
      }
      each_row([&](int i) { finish(top + i, values[i]); });
    }
  }

  template <class Fold, class RowsOf, class Term, class Finish>
  LADLE_WIDEST static void fold_columns(RowsOf rows_of, Interval columns, Term term,
                                        Finish finish) {
    for (int j = columns.begin; j < columns.end; ++j) {
      finish(j, fold_in_lanes<Fold>(rows_of(j), [&](int i) { return term(i, j); }));
    }
  }

  template <class Entry, class Place, class Divide>
  LADLE_WIDEST static void substitute(int size, Entry entry, Place x, Divide divide) {
    std::array<decltype(entry(0, 0)), block> known{};
#pragma GCC unroll 8
    for (int s = 0; s < block; ++s) {
      if (s == size) break;
      auto value = *x(s);
#pragma GCC unroll 8
      for (int t = 0; t < s; ++t) value = value - entry(s, t) * known[t];
      *x(s) = known[s] = divide(s, value);
    }
  }

  template <class N>
  static void apply_panel(const Work<N>& work, Interval panel) {
    apply_panel_on_cpu(work, panel);
  }

 private:
  template <class Body>
  static void in_lanes(Body body) {
#pragma omp simd simdlen(8)
    for (int lane = 0; lane < block; ++lane) body(lane);
  }

  template <class Fold, class Term>
  static auto fold_in_lanes(Interval range, Term term) {
    const int first = range.begin + (range.size() > 0 ? range.size() % block : 0);
    const auto ragged = fold<Fold>({range.begin, first}, term);
    if (first >= range.end) return ragged;
    alignas(64) std::array<typename Fold::Value, block> lanes;
    in_lanes([&](int lane) { lanes[lane] = term(first + lane); });
    for (int top = first + block; top < range.end; top += block) {
      in_lanes([&](int lane) { lanes[lane] = Fold::join(lanes[lane], term(top + lane)); });
    }
    const auto four = [&](int at) {
      return Fold::join(Fold::join(lanes[at], lanes[at + 1]),
                        Fold::join(lanes[at + 2], lanes[at + 3]));
    };
    return Fold::join(ragged, Fold::join(four(0), four(4)));
  }
};

}  // namespace
}  // namespace ladle::solvers::batch
