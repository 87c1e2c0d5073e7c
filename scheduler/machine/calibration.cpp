#include "scheduler/machine/calibration.hpp"

#include <link.h>

#include <array>
#include <cmath>
#include <set>

#include "framework/core/checksum.hpp"
#include "scheduler/report/json.hpp"
#include "scheduler/version.hpp"

namespace ladle::scheduler {
namespace {

using Machine = Profile::Machine;

constexpr std::array<std::pair<const char*, double Machine::*>, 10> machine_figures{{
    {"device_copy", &Machine::device_copy},
    {"link", &Machine::link},
    {"first_touch", &Machine::first_touch},
    {"file_read", &Machine::file_read},
    {"file_write", &Machine::file_write},
    {"scratch_read", &Machine::scratch_read},
    {"scratch_write", &Machine::scratch_write},
    {"network", &Machine::network},
    {"message_seconds", &Machine::message_seconds},
    {"launch_seconds", &Machine::launch_seconds},
}};

// The numerical libraries that are loaded. Their files' names hold their full versions.
std::set<std::string> numerical_libraries() {
  std::set<std::string> names;
  const auto visit = [](dl_phdr_info* library, std::size_t, void* found) {
    const std::string name = Path(library->dlpi_name).filename();
    for (const char* prefix : {"libopenblas", "libhwy", "libcublas"}) {
      if (!name.starts_with(prefix)) continue;
      std::error_code ignored;
      const Path file = std::filesystem::canonical(library->dlpi_name, ignored);
      static_cast<std::set<std::string>*>(found)->insert(file.filename());
    }
    return 0;
  };
  dl_iterate_phdr(visit, &names);
  return names;
}

double figure(const Json& json, const std::string& name, double least) {
  const double value = json.at(name);
  if (!(value >= least && value < 0x1p62)) fail("its {} is {}", name, value);
  return value;
}

double rate(const Json& json, const std::string& name) { return figure(json, name, 1e-12); }
Index count(const Json& json, const std::string& name, double least = 0) {
  return std::llround(figure(json, name, least));
}

Profile parse_profile(const Json& json) {
  Profile profile;
  for (const auto& [name, member] : machine_figures) {
    profile.machine.*member = rate(json.at("machine"), name);
  }
  const Json& machine = json["machine"];
  profile.machine.pinned_link =
      rate(machine, machine.contains("pinned_link") ? "pinned_link" : "link");
  for (const auto& model : json.at("models").items()) {
    profile.models[model.key()] = {figure(model.value(), "fixed_bytes", 0),
                                   figure(model.value(), "bytes_per_item", -1),
                                   figure(model.value(), "max_error", 0)};
  }
  for (const auto& item : json.at("rates").items()) {
    profile.rates[item.key()] = rate(json["rates"], item.key());
  }
  for (const auto& item : json.at("tuning").items()) {
    profile.tuning[item.key()] = count(json["tuning"], item.key());
  }
  return profile;
}

}  // namespace

Identity identify(const Device& device) {
  const DeviceInfo& info = device.info();
  Identity identity{name_of(info.backend), info.name, fmt::format("Ladle {}", version())};
  if (info.backend == Backend::cuda) {
    identity.hardware += fmt::format(", {} multiprocessors", info.multiprocessors);
    identity.versions += ", " + info.versions;
  }
  static const std::set<std::string> libraries = numerical_libraries();
  for (const std::string& library : libraries) {
    const bool for_gpu = library.starts_with("libcu");
    if (for_gpu == (info.backend == Backend::cuda)) identity.versions += ", " + library;
  }
  return identity;
}

std::string to_json(const Calibration& calibration) {
  const Profile& profile = calibration.profile;
  Json json{{"format_version", profile_format_version},
            {"backend", calibration.identity.backend},
            {"hardware", calibration.identity.hardware},
            {"versions", calibration.identity.versions},
            {"parts", Json::object()}};
  for (const auto& [name, part] : calibration.parts) {
    json["parts"][name] = {{"effort", part.effort == Effort::full ? "full" : "quick"},
                           {"threads", part.threads},
                           {"memory", part.memory}};
  }
  json["fixed_bytes"] = {{"context", calibration.context},
                         {"device", calibration.fixed.device},
                         {"host", calibration.fixed.host}};
  for (const auto& [name, member] : machine_figures)
    json["machine"][name] = profile.machine.*member;
  json["machine"]["pinned_link"] = profile.machine.pinned_link;
  json["machine"]["cached_write"] = calibration.cached_write;
  json["models"] = Json::object();
  for (const auto& [name, model] : profile.models) {
    json["models"][name] = {{"fixed_bytes", model.fixed_bytes},
                            {"bytes_per_item", model.bytes_per_item},
                            {"max_error", model.max_error}};
  }
  json["rates"] = profile.rates;
  json["tuning"] = profile.tuning;
  return dump(json, 2) + '\n';
}

Calibration parse_calibration(const std::string& json) try {
  const Json stored = Json::parse(json);
  if (const Index format = count(stored, "format_version"); format != profile_format_version) {
    fail("its format, version {}, is not one that this release reads", format);
  }
  Calibration calibration;
  calibration.identity = {stored.at("backend"), stored.at("hardware"), stored.at("versions")};
  for (const auto& part : stored.at("parts").items()) {
    calibration.parts[part.key()] = {
        part.value().at("effort") == "full" ? Effort::full : Effort::quick,
        checked_int(count(part.value(), "threads", 1)), count(part.value(), "memory")};
  }
  calibration.profile = parse_profile(stored);
  calibration.cached_write = rate(stored.at("machine"), "cached_write");
  const Json& fixed = stored.at("fixed_bytes");
  calibration.context = count(fixed, "context");
  calibration.fixed = {count(fixed, "device"), count(fixed, "host")};
  return calibration;
} catch (const Json::parse_error&) {
  fail("it is not valid JSON");
} catch (const Json::exception&) {
  fail("a figure is missing from it, or is of the wrong type");
}

std::optional<Path> default_profile_path(const Identity& identity) {
  const char* const cache = std::getenv("XDG_CACHE_HOME");
  const char* const home = std::getenv("HOME");
  const bool has_cache = cache != nullptr && Path(cache).is_absolute();
  if (!has_cache && (home == nullptr || *home == '\0')) return std::nullopt;
  return (has_cache ? Path(cache) : Path(home) / ".cache") / "ladle" /
         fmt::format("{}-{:08x}.json", identity.backend, stable_hash(identity.hardware) >> 32);
}

}  // namespace ladle::scheduler
