#include <algorithm>
#include <map>

#include "framework/io/files/glob.hpp"
#include "framework/job/paths.hpp"
#include "scheduler/jobfile/batch.hpp"

namespace ladle::scheduler {
namespace {

using Writers = std::map<std::string, Index>;  // the task that writes each file

void lengthen_clashing_names(std::vector<Task>& tasks) {
  std::map<std::string, Index> uses;
  for (const Task& task : tasks) ++uses[task.name];
  for (Task& task : tasks) {
    if (uses[task.name] > 1 && !task.long_name.empty()) task.name = task.long_name;
  }
}

Writers find_writers(const std::vector<Task>& tasks) {
  Writers writers;
  std::map<std::string, Index> named;
  for (Index i = 0; i < std::ssize(tasks); ++i) {
    const Task& task = tasks[i];
    if (const auto [first, is_new] = writers.emplace(task.output.file, i); !is_new) {
      fail_usage("{}: this job and the one at {} both write {}. Give each a file of its own.",
                 task.where, tasks[first->second].where, first->first);
    }
    if (const auto [first, is_new] = named.emplace(task.name, i); !is_new) {
      fail_usage("{}: this job and the one at {} are both called `{}`. Give one another `name`.",
                 task.where, tasks[first->second].where, task.name);
    }
  }
  return writers;
}

// The tasks whose outputs `source` names. A glob may also match links to outputs.
std::vector<Index> writers_of(const Path& source, const Writers& writers,
                              std::vector<Task>& tasks) {
  std::vector<Index> found;
  const auto follow = [&](const Path& file) {
    const auto writer = writers.find(resolve(file));
    if (writer == writers.end()) return;
    found.push_back(writer->second);
    if (file != writer->first) tasks[writer->second].links.push_back(file);
  };
  follow(source);
  if (!found.empty() || !is_glob(source)) return found;

  const std::string start = fixed_start(source);
  for (auto writer = writers.lower_bound(start);
       writer != writers.end() && writer->first.starts_with(start); ++writer) {
    if (glob_matches(source, writer->first)) found.push_back(writer->second);
  }
  try {
    for (const Path& file : expand_glob(source)) follow(file);
  } catch (const Error&) {
    // Files that are missing fail their own job, when its turn comes.
  }
  return found;
}

void find_needs(std::vector<Task>& tasks) {
  const Writers writers = find_writers(tasks);
  std::map<Path, std::vector<Index>> known;  // many jobs read the same files
  for (Index i = 0; i < std::ssize(tasks); ++i) {
    std::vector<Index>& needs = tasks[i].needs;
    const auto wait_for = [&](const Path& source) {
      const auto [entry, is_new] = known.try_emplace(source);
      if (is_new) entry->second = writers_of(source, writers, tasks);
      needs.insert(needs.end(), entry->second.begin(), entry->second.end());
    };
    for (const Path& pattern : tasks[i].further.patterns) wait_for(pattern);
    std::erase(needs, i);  // whether it does read its output shows once its inputs are found
    for (const Source& source : tasks[i].sources) {
      if (!source.held) wait_for(source.file);
    }
    std::sort(needs.begin(), needs.end());
    needs.erase(std::unique(needs.begin(), needs.end()), needs.end());
    if (std::binary_search(needs.begin(), needs.end(), i)) {
      fail_usage("{}: the output {} is also one of this job's inputs. Choose another output.",
                 tasks[i].where, tasks[i].output.file.string());
    }
  }
}

// Every task that still waits, waits for another such task: following them leads into a cycle.
[[noreturn]] void fail_on_cycle(const std::vector<Task>& tasks, const std::vector<Index>& waits) {
  const auto next = [&](Index task) {
    const auto& needs = tasks[task].needs;
    return *std::find_if(needs.begin(), needs.end(), [&](Index need) { return waits[need] > 0; });
  };
  Index first = std::max_element(waits.begin(), waits.end()) - waits.begin();
  for (std::size_t step = 0; step < tasks.size(); ++step) first = next(first);
  std::string cycle = tasks[first].name;
  for (Index task = next(first); task != first; task = next(task)) {
    cycle += " -> " + tasks[task].name;
  }
  fail_usage("{}: these jobs form a cycle, each reading the next one's output: {} -> {}.",
             tasks[first].where, cycle, tasks[first].name);
}

}  // namespace

void order_tasks(Batch& batch) {
  std::vector<Task>& tasks = batch.tasks;
  lengthen_clashing_names(tasks);
  find_needs(tasks);
  std::vector<std::vector<Index>> readers(tasks.size());
  std::vector<Index> waits;
  std::vector<Index> ready;
  for (Index i = 0; i < std::ssize(tasks); ++i) {
    for (const Index need : tasks[i].needs) readers[need].push_back(i);
    waits.push_back(std::ssize(tasks[i].needs));
    if (waits.back() == 0) ready.push_back(i);
  }
  while (!ready.empty()) {
    std::sort(ready.begin(), ready.end());
    batch.waves.push_back(std::exchange(ready, {}));
    for (const Index task : batch.waves.back()) {
      for (const Index reader : readers[task]) {
        if (--waits[reader] == 0) ready.push_back(reader);
      }
    }
  }
  if (std::any_of(waits.begin(), waits.end(), [](Index count) { return count > 0; })) {
    fail_on_cycle(tasks, waits);
  }
}

}  // namespace ladle::scheduler
