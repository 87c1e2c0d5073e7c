#include "scheduler/report/report.hpp"

#include <array>
#include <cmath>

#include "scheduler/report/json.hpp"

namespace ladle::scheduler {
namespace {

constexpr std::array status_names{"planned", "done",        "up_to_date",
                                  "failed",  "interrupted", "skipped"};

constexpr std::array<std::pair<const char*, Bytes Footprint::*>, 3> tiers{
    {{"device", &Footprint::device}, {"host", &Footprint::host}, {"scratch", &Footprint::scratch}}};

template <class AnyFigures, class Visit>
void for_each_figure(AnyFigures& figures, Visit visit) {
  visit("backward_error", figures.backward_error);
  visit("rcond", figures.rcond);
  visit("logdet", figures.logdet);
  visit("equilibrated", figures.equilibrated);
  visit("precision", figures.precision);
  visit("refinement_steps", figures.refinement_steps);
  visit("rows_in", figures.rows_in);
  visit("rows_out", figures.rows_out);
}

double to_microsecond(double seconds) { return std::round(seconds * 1e6) / 1e6; }

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json memory_of(const JobReport& job) {
  Json memory;
  for (const auto& [name, bytes] : tiers) {
    memory[name] = {{"budget", job.budget.*bytes}, {"predicted", job.predicted.*bytes}};
    if (job.peak) memory[name]["peak"] = (*job.peak).*bytes;
  }
  return memory;
}

template <class T>
void read(const Json& object, const char* key, T& value) {
  const auto found = object.find(key);
  if (found != object.end() && !found->is_null()) found->get_to(value);
}

template <class T>
void read(const Json& object, const char* key, std::optional<T>& value) {
  const auto found = object.find(key);
  if (found != object.end() && !found->is_null()) value = found->get<T>();
}

// A member that may be missing or null, for a loop.
const Json& members(const Json& object, const char* key) {
  static const Json none;
  return object.contains(key) ? object[key] : none;
}

template <class Enum>
Enum named(const std::string& name, Enum last) {
  using ladle::name_of;
  using scheduler::name_of;
  for (int value = 0; value <= static_cast<int>(last); ++value) {
    if (name == name_of(static_cast<Enum>(value))) return static_cast<Enum>(value);
  }
  fail("the report holds \"{}\", which this release of Ladle does not know.", name);
}

void read_memory(const Json& memory, JobReport& job) {
  for (const auto& [name, bytes] : tiers) {
    const Json& tier = members(memory, name);
    read(tier, "budget", job.budget.*bytes);
    read(tier, "predicted", job.predicted.*bytes);
    if (!tier.contains("peak")) continue;
    if (!job.peak) job.peak.emplace();
    read(tier, "peak", (*job.peak).*bytes);
  }
}

JobReport parse_entry(const Json& entry) {
  JobReport job;
  entry.at("name").get_to(job.name);
  job.status = named(entry.at("status").get<std::string>(), Status::skipped);
  read(entry, "kind", job.kind);
  read(entry, "output", job.output);
  read(entry, "error", job.error);
  read(entry, "warnings", job.warnings);
  read(entry, "device", job.device);
  read(entry, "transport", job.transport);
  read(entry, "ranks", job.ranks);
  if (const Json& grid = members(entry, "grid"); !grid.is_null()) {
    job.grid = Grid{grid.at(0).get<int>(), grid.at(1).get<int>()};
  }
  read(entry, "strategy", job.strategy);
  read(entry, "method", job.method);
  read(entry, "detail", job.detail);
  std::string tier = name_of(job.tier);
  read(entry, "tier", tier);
  job.tier = named(tier, Tier::disk);
  read(entry, "chunks", job.chunks);
  read(entry, "resumed_chunks", job.resumed_chunks);
  read(entry, "start", job.start);
  read(entry, "end", job.end);
  read(entry, "predicted_seconds", job.predicted_seconds);
  read(entry, "bytes_read", job.bytes_read);
  read(entry, "bytes_sent", job.bytes_sent);
  for_each_figure(job.figures, [&](const char* key, auto& figure) { read(entry, key, figure); });
  read(entry, "up_to_date", job.up_to_date);
  read_memory(members(entry, "memory"), job);
  for (const auto& phase : members(entry, "phases").items()) {
    job.phases.emplace_back(phase.key(), phase.value().get<double>());
  }
  for (const Json& span : members(entry, "timeline")) {
    job.timeline.push_back({span.at("rank"), span.at("name"), span.at("start"), span.at("end")});
  }
  for (const Json& other : members(entry, "alternatives")) {
    job.alternatives.push_back({other.at("strategy"), other.at("ranks"), other.at("reason")});
  }
  return job;
}

}  // namespace

const char* name_of(Status status) { return status_names.at(static_cast<std::size_t>(status)); }

void record_error(const Error& error, JobReport& job) {
  job.status = error.kind() == Error::Kind::interrupted ? Status::interrupted : Status::failed;
  job.error = error.what();
}

std::string to_json(const JobReport& job) {
  Json entry;
  entry["name"] = job.name;
  entry["kind"] = job.kind;
  entry["output"] = job.output;
  entry["status"] = name_of(job.status);
  entry["error"] = job.error ? Json(*job.error) : Json();
  entry["warnings"] = job.warnings;
  entry["device"] = job.device;
  entry["transport"] = text_or_null(job.transport);
  entry["ranks"] = job.ranks;
  entry["grid"] = job.grid ? Json::array({job.grid->rows, job.grid->columns}) : Json();
  entry["strategy"] = text_or_null(job.strategy);
  entry["method"] = text_or_null(job.method);
  entry["detail"] = text_or_null(job.detail);
  entry["tier"] = job.strategy.empty() ? Json() : Json(name_of(job.tier));
  entry["chunks"] = job.chunks;
  entry["resumed_chunks"] = job.resumed_chunks;
  entry["start"] = to_microsecond(job.start);
  entry["end"] = to_microsecond(job.end);
  entry["predicted_seconds"] = to_microsecond(job.predicted_seconds);
  entry["phases"] = Json::object();
  for (const auto& [name, seconds] : job.phases) entry["phases"][name] = to_microsecond(seconds);
  entry["bytes_read"] = job.bytes_read;
  entry["bytes_sent"] = job.bytes_sent;
  for_each_figure(job.figures, [&](const char* key, const auto& figure) {
    entry[key] = figure ? Json(*figure) : Json();
  });
  entry["memory"] = memory_of(job);
  entry["timeline"] = Json::array();
  for (const Stretch& span : job.timeline) {
    entry["timeline"].push_back({{"rank", span.rank},
                                 {"name", span.name},
                                 {"start", to_microsecond(span.start)},
                                 {"end", to_microsecond(span.end)}});
  }
  for (const Alternative& other : job.alternatives) {
    entry["alternatives"].push_back(
        {{"strategy", other.strategy}, {"ranks", other.ranks}, {"reason", other.reason}});
  }
  if (job.status == Status::planned) entry["up_to_date"] = job.up_to_date;
  return dump(entry);
}

std::string to_json(const std::vector<JobReport>& jobs) {
  std::string text = fmt::format(R"({{"format_version": {}, "jobs": [)", report_format_version);
  for (const JobReport& job : jobs) text += (&job == jobs.data() ? "\n" : ",\n") + to_json(job);
  return text + "\n]}\n";
}

std::vector<JobReport> parse_report(std::string_view json) {
  try {
    const Json report = Json::parse(json);
    if (report.contains("traceEvents")) fail("this is a trace. Open it in Perfetto.");
    if (!report.contains("jobs")) return {parse_entry(report)};
    if (report.value("format_version", 1) > report_format_version) {
      fail("the report comes from a later release of Ladle. Read it with that one.");
    }
    std::vector<JobReport> jobs;
    for (const Json& entry : report["jobs"]) jobs.push_back(parse_entry(entry));
    return jobs;
  } catch (const Json::exception& error) {
    fail("this is not a report of Ladle ({}).", error.what());
  }
}

}  // namespace ladle::scheduler
