#include "solvers/plan/library_model.hpp"

#include <cmath>

namespace ladle::solvers {
namespace {

constexpr std::pair<const char*, Bytes Footprint::*> memories[] = {{"", &Footprint::device},
                                                                   {".host", &Footprint::host}};

// What a routine's workspace grows with.
Index items_of(Backend backend, const LibraryCall& call) {
  const bool linear =
      call.routine == Routine::geqrf || (call.routine == Routine::gesvd && backend == Backend::cpu);
  return linear ? call.columns : checked_multiply(call.rows, call.columns);
}

// A little more than cuSOLVER 12 and LAPACK 3 ask for a square matrix.
MemoryModel guessed_model(Backend backend, const LibraryCall& call) {
  const auto scalar = static_cast<double>(element_type(call.type).size);
  const bool gpu = backend == Backend::cuda;
  if (call.routine == Routine::gesvd)
    return gpu ? MemoryModel{scalar * MiB, 4.1 * scalar} : MemoryModel{0, 70 * scalar};
  if (call.routine != Routine::geqrf)
    return gpu ? MemoryModel{256 * KiB, 1.0 / 200} : MemoryModel{};
  return gpu ? MemoryModel{scalar * MiB, 1100 * scalar} : MemoryModel{0, 64 * scalar};
}

void fit_model(Device& device, Routine routine, ScalarType type, Profile& profile) {
  std::vector<Index> sizes;
  std::map<Index, Footprint> answers;
  for (const Index order : {2048, 4096, 8192, 16384, 32768, 49152, 65536}) {
    const Index n = routine == Routine::gesvd ? order / 8 : order;  // it takes far longer
    const LibraryCall call{routine, type, n, n, n};
    sizes.push_back(items_of(device.backend(), call));
    answers[sizes.back()] = query_workspace(device, call);
  }
  for (const auto& [suffix, memory] : memories) {
    const auto answer = [&answers, part = memory](Index items) { return answers.at(items).*part; };
    if (answer(sizes.back()) == 0) continue;
    MemoryModel model = fit_memory_model(sizes, answer);
    model.bytes_per_item = std::max(model.bytes_per_item, 0.0);
    profile.models[model_name(routine, type) + suffix] = model;
  }
}

}  // namespace

std::string model_name(Routine routine, ScalarType type) {
  return fmt::format("solve.{}.{}", name_of(routine), element_type(type).name());
}

void fit_library_models(Device& device, Profile& profile) {
  for (const Routine routine : {Routine::getrf, Routine::potrf, Routine::geqrf, Routine::gesvd}) {
    for (const bool complex : {false, true}) {
      for (const bool single : {false, true})
        fit_model(device, routine, {complex, single}, profile);
    }
  }
}

Footprint modelled_workspace(const Profile& profile, Backend backend, const LibraryCall& call) {
  Footprint workspace{guessed_model(backend, call).bytes(items_of(backend, call))};
  const std::string name = model_name(call.routine, call.type);
  for (const auto& [suffix, memory] : memories) {
    const auto found = profile.models.find(name + suffix);
    if (found == profile.models.end()) continue;
    const MemoryModel& model = found->second;
    workspace.*memory = std::llround(
        static_cast<double>(model.temporaries(items_of(backend, call), 0)) * (1 + model.max_error));
  }
  return workspace;
}

}  // namespace ladle::solvers
