#include "scheduler/jobfile/fields.hpp"

#include <fmt/format.h>

#include "framework/job/paths.hpp"
#include "scheduler/jobfile/kinds.hpp"
#include "scheduler/jobfile/loop.hpp"

namespace ladle::scheduler {
namespace {

using namespace form;

// Nodes may each have a scratch disk under a name of their own.
Path read_scratch(const Value& value) {
  Document local{value.document().name, value.document().folder, "", variables_in(value.text())};
  local.environment.merge(Environment(value.document().environment));
  const Node node{.kind = Node::Kind::scalar, .text = value.text()};
  return path().read(Value(local, node, value.key(), value.line()));
}

double read_seconds(const Value& value) {
  const double seconds = number().read(value);
  if (seconds < 0) value.expected("a number of seconds, 0 or more");
  return seconds;
}

// It comes after `ranks`, which it sets or must agree with.
void read_grid(const Value& value, Task& task) {
  constexpr Index longest_side = 32768;
  const std::vector<Index> sides = list(integer(1, longest_side)).read(value);
  if (sides.size() != 2) value.refuse("`grid` needs its rows and columns of ranks, as in [2, 4].");
  const Grid grid{checked_int(sides[0]), checked_int(sides[1])};
  if (task.ranks.value_or(grid.ranks()) != grid.ranks()) {
    value.refuse(fmt::format("a `grid` of {} x {} has {} ranks, but `ranks` is {}. Leave that out.",
                             grid.rows, grid.columns, grid.ranks(), task.ranks.value_or(0)));
  }
  task.grid = grid;
  task.ranks = grid.ranks();
}

// A flag wins, and what it overrides is not read: its ${NAME} need not be set.
template <class T>
form::Field<Options> unless_flagged(const Options& flags, const char* key,
                                    std::optional<T> Options::*member, const Form<T>& form,
                                    const char* description) {
  const bool flagged = (flags.*member).has_value();
  return {key, form.schema.described(description), [=](const Value& value, Options& options) {
            if (flagged) return;
            const T given = form.read(value);
            if ((options.*member).value_or(given) != given) {
              value.refuse(fmt::format("an earlier job file gives another `{}`.", key));
            }
            options.*member = given;
          }};
}

form::Field<Options> turned_on(const char* key, bool Options::*member, const char* description) {
  return {key, flag().schema.described(description),
          [=](const Value& value, Options& options) { options.*member |= value.flag(); }};
}

void refuse_bare_tilde(const Members& members, const Options& /*options*/) {
  for (const Value& member : members.map().members()) {
    if (member.key() == "scratch" && member.is(Node::Kind::null)) {
      member.refuse("`scratch` has no value. For your home folder, write ~/.");
    }
  }
}

Table<Options> resources(const Options& flags) {
  const auto device = choice<DeviceChoice>({{"auto", DeviceChoice::automatic},
                                            {"cuda", DeviceChoice::cuda},
                                            {"cpu", DeviceChoice::cpu}});
  const auto transport = choice<TransportChoice>({{"auto", TransportChoice::automatic},
                                                  {"nccl", TransportChoice::nccl},
                                                  {"mpi", TransportChoice::mpi}});
  const Form<double> seconds{.read = read_seconds, .schema = number().schema};
  const Form<Path> scratch{.read = read_scratch, .schema = path().schema};
  const auto field = [&](auto... row) { return unless_flagged(flags, row...); };
  return {"resources",
          {field("device", &Options::device, device, "auto takes the GPU where there is one"),
           field("device_memory", &Options::device_memory, size(),
                 "Working memory on the device, for each rank"),
           field("host_memory", &Options::host_memory, size(),
                 "Working memory on the host, for each rank"),
           field("scratch", &Options::scratch, scratch,
                 "The folder to spill to. Default: the output's"),
           field("scratch_limit", &Options::scratch_limit, size(), "How much each rank may spill"),
           field("transport", &Options::transport, transport,
                 "Between ranks. auto takes NCCL where it loads and each rank has its own GPU"),
           field("checkpoint_every", &Options::checkpoint_every, seconds,
                 "The most seconds of work that a kill may lose"),
           field("profile", &Options::profile, path(), "The calibration profile"),
           field("report", &Options::report, path(), "Where to write the JSON report"),
           field("trace", &Options::trace, path(), "Where to write a timeline for Perfetto"),
           turned_on("force", &Options::force, "Also run jobs that are up to date"),
           turned_on("overwrite", &Options::overwrite, "Replace files that Ladle did not write"),
           turned_on("quiet", &Options::quiet, "No progress, notes or closing table")},
          {},
          refuse_bare_tilde};
}

Table<Task> make_job_table() {
  const Form<Index> ranks = integer(1, std::numeric_limits<int>::max());
  Table<Task> table{
      "job",
      {{"for", LoopUnroller::schema(), [](const Value&, Task&) {}},  // unrolled by now
       {"name", &Task::name, name(), "Default: the output file's stem"},
       {"ranks", ranks.schema.described("Default: the scheduler decides"),
        [=](const Value& value, Task& task) { task.ranks = checked_int(ranks.read(value)); }},
       {"grid",
        Schema{fmt::format(R"({{"type": "array", "minItems": 2, "maxItems": 2, "items": {}}})",
                           ranks.schema.json),
               ranks.schema.definitions}
            .described("[P, Q]: the process grid of a square solve. Default: the planner's choice"),
        read_grid},
       {"strategy", &Task::strategy, name(),
        "One of those that `ladle plan` lists. Default: the planner's choice"}}};
  for (const JobKind& kind : job_kinds()) {
    table.presence.one_of.push_back(kind.name);
    table.fields.emplace_back(kind.name, kind.schema, [&kind](const Value& value, JobSpec& spec) {
      spec = kind.read(value);
    });
  }
  table.finish = [](const Members& members, Task& task) {
    task.where = members.map().where();
    if (!task.name.empty()) return;
    task.name = task.output.file.stem();
    for (const Value& member : members.required(task.kind).members()) {
      if (member.key() != "output") continue;
      task.long_name = Path(member.text().substr(0, member.text().find(":/"))).replace_extension();
    }
  };
  return table;
}

// Made once, as a session reads many batches.
const Table<Task>& job() {
  static const Table<Task> table = make_job_table();
  return table;
}

Schema jobs_schema() {
  // In a loop, any value may be a variable.
  Schema jobs = job().schema().either({R"({"type": "object", "required": ["for"],
                                           "properties": {"for": {"$ref": "#/definitions/for"}}})"});
  jobs.json = fmt::format(R"({{"type": "array", "items": {}}})", jobs.json);
  return jobs;
}

// Reading needs no schema of the jobs, which takes longer to make than a small job does to run.
Table<Batch> job_file(const Options& flags, const Schema& jobs = {}) {
  const auto read_jobs = [](const Value& value, Batch& batch) {
    if (!value.is(Node::Kind::list)) value.expected("a list, with a `-` before each job");
    LoopUnroller loops;
    for (const Value& item : value.items()) {
      loops.unroll(item, [&](const Value& plain, const std::string& variables) {
        job().read(plain, batch.tasks.emplace_back());
        batch.tasks.back().where += variables;
      });
    }
  };
  const Table<Options> options = resources(flags);
  return {"job_file",
          {{"resources",
            options.schema().described("The command's flags, with underscores. A flag wins"),
            [=](const Value& value, Batch& batch) { options.read(value, batch.options); }},
           {"jobs", jobs, read_jobs}}};
}

}  // namespace

void read_job_file(const Value& value, const Options& flags, bool is_alone, Batch& batch) {
  Table<Batch> table = job_file(flags);
  table.presence.any_of = {"jobs"};
  if (!is_alone) table.presence.any_of.emplace_back("resources");
  table.read(value, batch);
}

std::string job_file_schema() {
  std::map<std::string, std::string> definitions = job_file({}, jobs_schema()).schema().definitions;
  const std::string top = definitions.extract("job_file").mapped();
  std::vector<std::string> members;
  members.reserve(definitions.size());
  for (const auto& [key, json] : definitions)
    members.push_back(fmt::format(R"("{}": {})", key, json));
  return fmt::format(R"({{"$schema": "http://json-schema.org/draft-07/schema#",
                          "title": "Ladle job file", {}, "definitions": {{{}}}}})",
                     top.substr(1, top.size() - 2), fmt::join(members, ", "));
}

}  // namespace ladle::scheduler
