// All that the package calls. It is plain C with JSON, so one build serves every version of Python.

#include <csignal>

#include "framework/core/stop.hpp"
#include "framework/job/paths.hpp"
#include "library/callers_comm.hpp"
#include "python/arrays.hpp"
#include "scheduler/commands/session.hpp"
#include "scheduler/version.hpp"

namespace ladle::python {
namespace {

using namespace scheduler;

// As in ladle/_native.py. Any thread may call them.
struct Callbacks {
  Allocate allocate_result;
  void (*allocate_workspace)(std::int64_t bytes, void** address);
  void (*free_workspace)();
  void (*listen)(int level, const char* text);
};

// Python would not notice Ctrl-C until the call returns. It gets the signal then.
class StopOnInterrupt {
 public:
  StopOnInterrupt() {
    struct sigaction action {};
    action.sa_handler = [](int) {
      caught_ = 1;
      request_stop();
    };
    action.sa_flags = SA_RESTART;
    sigaction(SIGINT, &action, &pythons_);
  }
  StopOnInterrupt(const StopOnInterrupt&) = delete;
  StopOnInterrupt& operator=(const StopOnInterrupt&) = delete;
  ~StopOnInterrupt() {
    sigaction(SIGINT, &pythons_, nullptr);
    if (caught_ != 0) raise(SIGINT);
    caught_ = 0;
  }

 private:
  static inline volatile std::sig_atomic_t caught_ = 0;
  struct sigaction pythons_ {};
};

// One request. Its methods are collective.
class Call {
 public:
  Call(Session& session, const Json& request, const Callbacks& callbacks)
      : session_(session),
        world_(session.world()),
        request_(request),
        callbacks_(callbacks),
        results_(callbacks.allocate_result, value_at<int>("results_gpu"), world_.size(),
                 request.value("by_rows", false)) {}

  // The reply has the report, and where the first job's results are.
  std::string run_or_plan() {
    Console console(
        [this](Console::Level level, const std::string& text) {
          callbacks_.listen(static_cast<int>(level), text.c_str());
        },
        world_.size() == 1 ? request_.at("columns").get<int>() : 0);
    const CallersGpu gpu = callers_gpu();
    Batch batch = read_batch();
    console.set_quiet(batch.options.quiet || console.columns() == 0);
    const std::string file = batch.tasks.empty() ? "" : batch.tasks[0].output.file.string();
    const std::vector<JobReport> jobs = request_.at("command") == "plan"
                                            ? session_.plan(std::move(batch), gpu, console)
                                            : session_.run(std::move(batch), gpu, console);
    std::string report = to_json(jobs);
    world_.broadcast(report, 0);
    return fmt::format(R"({{"paths": {}, "file": {}, "given": {}, "report": {}}})",
                       dump(results_.paths()), dump(file), dump(given_), report);
  }

 private:
  template <class T>
  std::optional<T> value_at(const char* key) const {
    const auto found = request_.find(key);
    if (found == request_.end() || found->is_null()) return std::nullopt;
    return found->get<T>();
  }

  CallersGpu callers_gpu() const {
    CallersGpu gpu{.ordinal = value_at<int>("gpu")};
    if (gpu.ordinal) await_default_stream(*gpu.ordinal);
    const auto idle = value_at<Bytes>("idle_in_pool");
    if (!idle) return gpu;
    gpu.idle = *idle;
    gpu.allocate = [this](Bytes bytes) -> Block<Space::device> {
      void* data = nullptr;
      callbacks_.allocate_workspace(bytes, &data);
      if (data == nullptr) {
        throw Error(Error::Kind::out_of_memory,
                    fmt::format("the GPU could not give {} of memory. Lower `device_memory`.",
                                format_size(bytes)));
      }
      return {{static_cast<std::byte*>(data), bytes},
              {data, [this](void*) { callbacks_.free_workspace(); }}};
    };
    return gpu;
  }

  std::shared_ptr<const HeldArrays> hold(const std::string& name, const Json& source) {
    auto held = std::make_shared<HeldArrays>(read_arrays(name, source));
    if (world_.size() == 1) return held;
    if (source.at("role") == "input") {
      results_.follow(given_ = join_rows(world_, *held, Reach::even_share));
    } else if (source.at("role") == "joined") {
      join_rows(world_, *held, Reach::all);
    } else {
      require_same_arrays(world_, *held);
    }
    return held;
  }

  Batch read_batch() {
    Document document{
        .name = request_.at("name"), .folder = resolve("."), .text = request_.at("text")};
    document.environment = variables_in(document.text);
    for (const auto& source : request_.at("sources").items()) {
      document.held[source.key()] = hold(source.key(), source.value());
    }
    Batch batch = parse_batch({document}, {.ranks = value_at<int>("ranks"), .embedded = true});
    if (const auto files = value_at<std::vector<std::string>>("files")) {
      batch.options.job_files.assign(files->begin(), files->end());
      batch = load_batch(world_, batch.options);  // the keywords count as flags
    }
    if (request_.value("in_memory", false)) batch.tasks.at(0).results = &results_;
    return batch;
  }

  Session& session_;
  Comm& world_;
  const Json& request_;
  const Callbacks& callbacks_;
  Results results_;
  RowStarts given_;
};

// What an output file holds, for this rank alone.
std::string read_output(const Json& request, const Callbacks& callbacks) {
  const Path file = request.at("file").get<std::string>();
  if (!request.contains("path")) return dump({{"datasets", datasets_in(file)}});
  const Json& gpu = request.at("results_gpu");
  if (!gpu.is_null()) await_default_stream(gpu);
  Results results(callbacks.allocate_result,
                  gpu.is_null() ? std::nullopt : std::optional(gpu.get<int>()), request.at("ranks"),
                  request.at("by_rows"));
  results.follow(request.at("given"));
  results.read(file, request["path"], request.at("rank"));
  return "{}";
}

std::string answer(Session*& session, const Json& request, const Callbacks& callbacks) {
  clear_stop_request();
  const std::string command = request.at("command");
  if (command == "version") return dump({{"version", version()}});
  if (command == "read") return read_output(request, callbacks);
  if (command == "close") {
    delete std::exchange(session, nullptr);
    return "{}";
  }
  if (session == nullptr) {
    const Json& comm = request.at("comm");
    session = new Session(comm.is_null() ? Comm() : callers_comm(comm.at(0), comm.at(1)));
  }
  std::optional<StopOnInterrupt> interrupt;
  if (request.at("catches_interrupt")) interrupt.emplace();
  std::string reply;
  session->world().together([&] { reply = Call(*session, request, callbacks).run_or_plan(); });
  return reply;
}

}  // namespace
}  // namespace ladle::python

// Opens a session where there is none yet. The reply lasts until this thread's next call.
extern "C" const char* ladle_call(void** session, const char* request, const void* callbacks) {
  using namespace ladle;
  thread_local std::string reply;
  try {
    reply = python::answer(*reinterpret_cast<scheduler::Session**>(session),
                           python::Json::parse(request),
                           *static_cast<const python::Callbacks*>(callbacks));
  } catch (...) {
    const Error error = to_error(std::current_exception());
    reply = python::dump(
        {{"error", error.what()}, {"interrupted", error.kind() == Error::Kind::interrupted}});
  }
  return reply.c_str();
}
