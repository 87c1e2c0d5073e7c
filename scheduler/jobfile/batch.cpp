#include "scheduler/jobfile/batch.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "scheduler/jobfile/paths.hpp"

namespace ladle::scheduler {
namespace {

template <class T>
void set_once(std::optional<T>& setting, const Value& value, const T& given) {
  if (setting && *setting != given) {
    value.refuse(fmt::format("an earlier job file gives another `{}`.", value.key()));
  }
  setting = given;
}

// Nodes may each have a scratch disk under a name of their own.
Path read_scratch(const Value& value) {
  Document local{value.document().name, value.document().folder, "", variables_in(value.text())};
  local.environment.merge(Environment(value.document().environment));
  const Node node{.kind = Node::Kind::scalar, .text = value.text()};
  return read_path(Value(local, node, value.key(), value.line()));
}

// A flag wins, and what it overrides is not read: its ${NAME} need not be set.
void read_resources(const Value& value, const Options& flags, Options& options) {
  const Fields fields(value, {"device", "device_memory", "host_memory", "scratch", "scratch_limit",
                              "profile", "report", "trace", "force", "overwrite", "quiet"});
  const auto take = [&](const char* key, auto Options::*setting, auto read) {
    const auto given = fields[key];
    if (given && !(flags.*setting)) set_once(options.*setting, *given, std::invoke(read, *given));
  };
  take("device", &Options::device, [](const Value& device) {
    return device.choice<DeviceChoice>({{"auto", DeviceChoice::automatic},
                                        {"cuda", DeviceChoice::cuda},
                                        {"cpu", DeviceChoice::cpu}});
  });
  take("device_memory", &Options::device_memory, &Value::size);
  take("host_memory", &Options::host_memory, &Value::size);
  take("scratch_limit", &Options::scratch_limit, &Value::size);
  take("scratch", &Options::scratch, read_scratch);
  take("profile", &Options::profile, read_path);
  take("report", &Options::report, read_path);
  take("trace", &Options::trace, read_path);
  if (const auto force = fields["force"]) options.force |= force->flag();
  if (const auto overwrite = fields["overwrite"]) options.overwrite |= overwrite->flag();
  if (const auto quiet = fields["quiet"]) options.quiet |= quiet->flag();
  for (const Value& member : value.members()) {
    if (member.key() == "scratch" && member.is(Node::Kind::null)) {
      member.refuse("`scratch` has no value. For your home folder, write ~/.");
    }
  }
}

Task read_task(const Value& value) {
  const Fields fields(value, {"name", "ranks", "sort", "solve", "generate"});
  const auto sort = fields["sort"], solve = fields["solve"], generate = fields["generate"];
  if (sort.has_value() + solve.has_value() + generate.has_value() != 1) {
    value.refuse("a job needs exactly one of `sort`, `solve` and `generate`, with keys below it.");
  }
  Task task{.where = value.where()};
  if (sort) task.spec = read_sort(*sort);
  if (solve) task.spec = read_solve(*solve);
  if (generate) task.spec = read_generate(*generate);
  const auto name = fields["name"];
  task.name = name ? name->name() : task.output().file.stem().string();
  if (const auto ranks = fields["ranks"]) {
    task.ranks = static_cast<int>(ranks->integer(1, std::numeric_limits<int>::max()));
  }
  return task;
}

// Reads pipes too, and stops just past the limit.
std::string read_job_file(const Path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 64 * KiB> block{};
  while (file && std::ssize(text) <= largest_job_file) {
    text.append(block.data(), file.read(block.data(), block.size()).gcount());
  }
  if (!file && !file.eof()) {
    fail_usage("{}: cannot read this job file: {}.", path.string(), std::strerror(errno));
  }
  if (text.starts_with("\x89HDF") || text.starts_with("\x93NUMPY")) {
    fail_usage("{}: this is data, not a job file. See `ladle run --help`.", path.string());
  }
  return text;
}

Document read_document(const Path& path) {
  Document document{.name = path.string(), .text = read_job_file(path)};
  const bool piped = document.name.starts_with("/dev/std") || document.name.starts_with("/dev/fd/");
  document.folder = resolve(piped ? Path(".") : std::filesystem::absolute(path).parent_path());
  document.environment = variables_in(document.text);
  return document;
}

void broadcast(Comm& world, Document& document) {
  std::string folder = document.folder;
  for (std::string* text : {&document.name, &folder, &document.text}) world.broadcast(*text, 0);
  document.folder = folder;
  std::vector<std::pair<std::string, std::string>> variables(document.environment.begin(),
                                                             document.environment.end());
  variables.resize(world.broadcast_value(variables.size(), 0));
  for (auto& [name, text] : variables) {
    world.broadcast(name, 0);
    world.broadcast(text, 0);
  }
  document.environment = {variables.begin(), variables.end()};
}

}  // namespace

Batch parse_batch(const std::vector<Document>& documents, const Options& flags) {
  Batch batch{flags};
  for (const Document& document : documents) {
    const auto root = parse_yaml(document.text, document.name);
    const Fields fields(Value(document, *root, "", root->line), {"jobs", "resources"});
    const auto resources = fields["resources"];
    if (resources) read_resources(*resources, flags, batch.options);
    if (resources && !fields["jobs"] && documents.size() > 1) continue;
    const Value jobs = fields.required("jobs");
    if (!jobs.is(Node::Kind::list)) jobs.expected("a list, with a `-` before each job");
    for (const Value& job : jobs.items()) batch.tasks.push_back(read_task(job));
  }
  order_tasks(batch);
  return batch;
}

Batch load_batch(Comm& world, const Options& flags) {
  std::vector<Document> documents(world.broadcast_value(flags.job_files.size(), 0));
  for (std::size_t i = 0; i < documents.size(); ++i) {
    if (world.is_root()) documents[i] = read_document(flags.job_files[i]);
    broadcast(world, documents[i]);
  }
  Batch batch = parse_batch(documents, flags);
  world.barrier();
  return batch;
}

}  // namespace ladle::scheduler
