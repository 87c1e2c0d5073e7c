#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "framework/io/catalog.hpp"
#include "framework/job/form.hpp"
#include "framework/job/job.hpp"

namespace ladle {

// Files that a job reads besides its sources, and that only their contents name.
struct FurtherInputs {
  std::vector<Path> patterns;  // the job waits for the others whose outputs match one
  std::function<std::set<Path>(const Catalog&)> find;  // may be empty
};

// A job as its job file gives it, whatever its kind.
struct JobSpec {
  std::string kind;
  OutputName output;
  std::vector<Source> sources;
  std::string settings;  // all that decides its results, but for the inputs' contents
  // Reads the inputs' metadata, and fails where it does not suit the job.
  std::function<std::unique_ptr<Job>(const Catalog&)> make_job;
  FurtherInputs further;
};

// All that the scheduler knows of a kind of job.
struct JobKind {
  // Adds the kind's models, rates and tuning. It takes no more than `device_budget` of the device.
  using Calibrate = void (*)(Device&, ThreadPool&, Effort, Bytes device_budget, Profile&);

  // `fields` is the form of a map that has an `output`.
  template <class Spec>
  JobKind(std::string kind, const form::Form<Spec>& fields,
          std::unique_ptr<Job> (*make_job)(const Spec&, const Catalog&),
          Calibrate measure = nullptr, FurtherInputs (*further)(const Spec&) = nullptr)
      : name(std::move(kind)), schema(fields.schema), calibrate(measure) {
    read = [=, kind = name](const Value& value) {
      const Spec spec = fields.read(value);
      JobSpec job = describe(kind, spec.output, fields.settings(spec));
      job.make_job = [=](const Catalog& catalog) { return make_job(spec, catalog); };
      if (further != nullptr) job.further = further(spec);
      return job;
    };
  }

  std::string name;
  form::Schema schema;
  Calibrate calibrate;  // may be null
  std::function<JobSpec(const Value&)> read;

 private:
  static JobSpec describe(const std::string& kind, const OutputName& output, form::Settings fields);
};

}  // namespace ladle
