#include <charconv>

#include "scheduler/jobfile/paths.hpp"
#include "scheduler/jobfile/task.hpp"

namespace ladle::scheduler {
namespace {

using generate::Distribution;
using generate::MatrixKind;

std::uint64_t read_seed(const Value& value) {
  const std::string& text = value.text();
  const char* const end = text.data() + text.size();
  std::uint64_t seed = 0;
  const auto read = std::from_chars(text.data(), end, seed);
  return read.ec == std::errc{} && read.ptr == end ? seed : value.integer(0);
}

}  // namespace

generate::Spec read_generate(const Value& value) {
  const Fields fields(value, {"keys", "matrix", "dtype", "distribution", "kind", "seed", "output"});
  generate::Spec spec;
  if (const auto keys = fields["keys"]) spec.keys = keys->integer(0);
  if (const auto matrix = fields["matrix"]) spec.matrix = matrix->integer(1);
  if (spec.keys.has_value() == spec.matrix.has_value()) {
    value.refuse("`generate` needs either `keys` or `matrix`.");
  }
  if (const auto dtype = fields["dtype"]) {
    const std::optional<StoredType> stored = parse_dtype(read_dtype(*dtype));
    if (stored->swapped) dtype->expected("in this machine's byte order");
    spec.dtype = stored->type;
  }
  if (const auto distribution = fields["distribution"]) {
    if (spec.matrix) distribution->refuse("`distribution` is for `keys`. A matrix has a `kind`.");
    spec.distribution = distribution->choice<Distribution>({{"uniform", Distribution::uniform},
                                                            {"normal", Distribution::normal},
                                                            {"zipf", Distribution::zipf},
                                                            {"few", Distribution::few},
                                                            {"sorted", Distribution::sorted}});
  }
  if (const auto kind = fields["kind"]) {
    if (spec.keys) kind->refuse("`kind` is for a `matrix`. Keys have a `distribution`.");
    spec.kind =
        kind->choice<MatrixKind>({{"general", MatrixKind::general}, {"spd", MatrixKind::spd}});
  }
  if (const auto seed = fields["seed"]) spec.seed = read_seed(*seed);
  spec.output = read_output(fields.required("output"));
  try {
    generate::make_job(spec);  // it has no inputs, so all its faults show now
  } catch (const Error& error) {
    value.refuse(error.what());
  }
  return spec;
}

}  // namespace ladle::scheduler
