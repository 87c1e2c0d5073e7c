#include "sort/job/further_inputs.hpp"

#include "framework/io/array/linked_files.hpp"
#include "sort/job/tables.hpp"

namespace ladle::sort {
namespace {

void add_copied(const Spec& spec, const Catalog& catalog, std::set<Path>& files) {
  if (spec.copy.empty()) return;
  const std::vector<Path> inputs = catalog.files(spec.input.front());
  if (inputs.empty()) return;
  for (const std::string& path : spec.copy) files.merge(linked_files(inputs.front(), path));
}

void add_joined(const Spec& table, const Catalog& catalog, std::set<Path>& files) {
  for (const JoinSpec& join : table.join) {
    for (const Source& source : join.sources()) {
      for (const Path& file : catalog.files(source)) {
        files.insert(file);
        if (source.dtype.empty()) files.merge(linked_files(file, source.path));
      }
    }
  }
}

}  // namespace

FurtherInputs further_inputs(const Spec& spec) {
  const std::vector<Path> patterns = varying_files(spec);
  if (patterns.empty() && spec.copy.empty()) return {};
  return {patterns, [spec, varies = !patterns.empty()](const Catalog& catalog) {
            std::set<Path> files;
            add_copied(spec, catalog, files);
            if (!varies) return files;
            for (const Spec& table : table_specs(spec, catalog)) add_joined(table, catalog, files);
            return files;
          }};
}

}  // namespace ladle::sort
