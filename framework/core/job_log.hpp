#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "framework/core/grid.hpp"
#include "framework/core/size.hpp"

namespace ladle {

// Seconds on a steady clock. Only differences mean anything.
double now();

// A stretch of one thread's time. Phases on different threads may overlap.
struct TimelineSpan {
  std::string name;
  double start = 0;  // by now()
  double end = 0;
  int track = 0;  // spans of one track never overlap
};

// How far a job's current stage has come.
struct Progress {
  std::string stage;
  std::string unit;  // what `done` counts: "B" or "flop"
  double done = 0;
  double total = 0;
  double start = 0;  // by now()
};

// What a job found out about its result. It is stored with the output, and so outlasts the run.
struct Figures {
  std::optional<double> backward_error;  // the largest
  std::optional<double> rcond;           // the smallest
  std::optional<double> logdet;
  std::optional<bool> equilibrated;       // any system was
  std::optional<std::string> precision;   // of the attempt that finished
  std::optional<Index> refinement_steps;  // the most that a solution took
  std::optional<Index> rows_in;           // of a sort
  std::optional<Index> rows_out;

  // Takes in those of another rank, or of more systems.
  void merge(const Figures& other);
};

// What a job has to tell from one rank. The scheduler joins the ranks' logs into its report.
struct JobRecord {
  std::vector<std::string> warnings;
  std::vector<TimelineSpan> spans;
  Progress progress;
  std::optional<std::string> method;  // where it is not the planned one
  std::optional<Grid> grid;           // likewise
  Figures figures;
  Bytes bytes_read = 0;      // from the inputs, by this rank
  Index resumed_chunks = 0;  // by this rank
};

// Collects a JobRecord. Any thread may call any method.
class JobLog {
 public:
  // Times its own lifetime, and marks it for profilers. Phases do not nest.
  class [[nodiscard]] Phase {
   public:
    Phase(JobLog& log, const char* name);
    Phase(const Phase&) = delete;
    Phase& operator=(const Phase&) = delete;
    ~Phase();

   private:
    JobLog& log_;
    TimelineSpan span_;
  };

  Phase phase(const char* name) { return {*this, name}; }

  void begin_stage(const char* stage, double total, const char* unit);
  void advance(double amount);

  void warn(const std::string& warning);  // a repeated warning is kept once
  void set_method(const std::string& method);
  void set_grid(const Grid& grid);
  void add_figures(const Figures& figures);
  void count_read(Bytes bytes);
  void count_resumed(Index chunks);

  Progress progress() const;
  JobRecord record() const;

 private:
  mutable std::mutex mutex_;
  JobRecord record_;
  std::vector<bool> busy_tracks_;
};

}  // namespace ladle
