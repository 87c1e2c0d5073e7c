#include "sort/job/fields.hpp"

#include <algorithm>
#include <limits>

#include "framework/io/array/links.hpp"
#include "framework/job/attributes.hpp"
#include "framework/job/paths.hpp"
#include "sort/job/step_fields.hpp"
#include "sort/job/tables.hpp"

namespace ladle::sort {
namespace {

using namespace form;

Form<bool> order() { return choice<bool>({{"ascending", false}, {"descending", true}}); }

Form<std::vector<KeySpec>> keys(bool may_be_empty = false) {
  const Form<KeySpec> key =
      map<KeySpec>({"key",
                    {{"column", &KeySpec::column, name(), "Default: the input's one column"},
                     {"index", &KeySpec::index, integer(0), "One column of an (N, k) array"},
                     {"order", &KeySpec::descending, order(), "Default: the job's order"}}});
  const auto by_name = [](const Value& value) { return KeySpec{value.name()}; };
  return list(abbreviated(key, name().schema, by_name), may_be_empty);
}

// An empty list is not the default, which is the input's one column.
form::Field<Spec> sort_keys() {
  const auto all = keys(true);
  form::Field<Spec> field(
      "by", all.schema.described("The keys, most significant first; [] keeps the order"),
      [=](const Value& value, Spec& spec) {
        spec.by = all.read(value);
        spec.keeps_order = spec.by.empty();
      });
  field.settings = [=](const Spec& spec) {
    return spec.keeps_order ? Settings{"none"} : all.settings(spec.by);
  };
  return field;
}

Range read_key_range(const Value& value) {
  const std::vector<Value> ends = value.items();
  if (ends.size() != 2) value.expected("[LOW, HIGH], for the keys LOW to HIGH - 1");
  const Index low = ends[0].integer(std::numeric_limits<Index>::min());
  const Index high = ends[1].integer(low);
  constexpr Index most_groups = Index{1} << 48;
  if (static_cast<__int128>(high) - low > most_groups) {
    value.refuse("`range` makes a group for each key in it, and may hold at most 2^48.");
  }
  return {low, high};
}

Form<Range> key_range() {
  return {
      read_key_range,
      [](const Range& keys) { return Settings{fmt::format("[{},{}]", keys.begin, keys.end)}; },
      {R"({"type": "array", "items": {"type": ["integer", "string"]}, "minItems": 2, "maxItems": 2})"}};
}

std::string read_groups_output(const Value& value) {
  std::string group = read_object_path(value, value.name());
  if (is_within(group, "/ladle")) value.refuse("the group /ladle is Ladle's own. Choose another.");
  return group;
}

Form<std::optional<GroupsSpec>> groups() {
  const Form<GroupsSpec> all = map<GroupsSpec>(
      {"groups",
       {{"by", &GroupsSpec::by, keys(), "A prefix of the sort's keys. Default: all of them"},
        {"sum", &GroupsSpec::sum, list(name()), "Columns to add up"},
        {"min", &GroupsSpec::min, list(name()), "Columns whose least value is kept"},
        {"max", &GroupsSpec::max, list(name()), "Columns whose greatest value is kept"},
        {"mean", &GroupsSpec::mean, list(name()), "Columns to average"},
        {"first", &GroupsSpec::first, list(name()), "Columns whose first value is kept"},
        {"range", &GroupsSpec::range, key_range(),
         "[LOW, HIGH]: a group for each of LOW to HIGH - 1"},
        {"output", &GroupsSpec::output, text(read_groups_output),
         "Write them to this group, as a table"},
        {"rows", &GroupsSpec::rows, flag(), "false: write the groups alone"}}});
  return abbreviated(optional(all), flag().schema, [=](const Value& value) {
    const std::optional<bool> wanted = value.as_flag();
    if (wanted == false) return std::optional<GroupsSpec>();
    return std::optional(wanted ? GroupsSpec{} : all.read(value));
  });
}

void check_whole_files(const Members& members, const Spec& spec) {
  if (!spec.skip.empty() && spec.copy.empty()) {
    members.required("skip").refuse("`skip` names objects for `copy` to leave out. Add `copy: /`.");
  }
  if (spec.tables.empty()) return;
  const auto names_a_path = [](const Source& one) { return !one.path.empty() && one.path != "/"; };
  if (std::any_of(spec.input.begin(), spec.input.end(), names_a_path)) {
    members.required("input").refuse("with `tables`, `input` names whole files. Drop its :/path.");
  }
  if (spec.output.group != "/") {
    members.required("output").refuse(
        "each of `tables` keeps its path. Drop the output's :/group.");
  }
  for (const std::string& table : spec.tables) {
    if (table != "/" && !is_within(table, "/ladle")) continue;
    members.required("tables").refuse(
        fmt::format("{0} cannot be one of `tables`. Sort it alone, as `input: FILE:{0}`.", table));
  }
}

}  // namespace

Form<Spec> fields() {
  const auto compression = choice<bool>({{"gzip", true}, {"none", false}});
  Form<Spec> all = map<Spec>(
      {"sort",
       {{"input", &Spec::input, list(source(), false),
         "A dataset or a group; several are joined in order"},
        {"tables", &Spec::tables, list(object_path(), false),
         "Groups to sort with the same settings: paths, or patterns such as /PartType*"},
        {"join", &Spec::join, join_form(), "Other tables, in which to look up each row"},
        {"compute", &Spec::compute, compute_form(), "New columns, and their expressions"},
        {"where", &Spec::where, where_form(), "Keep only the rows for which this is true"},
        sort_keys(),
        {"order", &Spec::descending, order(), "For keys that name none"},
        {"columns", &Spec::columns, list(name()),
         "The datasets to carry besides the keys. Default: all"},
        {"copy", &Spec::copy, list(object_path()),
         "HDF5 objects to copy from the first file; / for all that is not sorted"},
        {"skip", &Spec::skip, list(object_path()), "Objects for `copy` to leave out"},
        {"attributes", &Spec::attributes, attributes(),
         "Attributes to set in the output, by object"},
        {"segments", &Spec::segments, source(), "Row offsets; each segment is sorted on its own"},
        {"limit", &Spec::limit, integer(0), "Keep only the first rows"},
        {"permutation", &Spec::permutation, flag(), "Also write each output row's input row"},
        {"groups", &Spec::groups, groups(), "Also write one row for each distinct key"},
        {"compression", &Spec::gzip, compression, "Of the output's datasets"},
        {"output", &Spec::output, output(), "FILE or FILE:/group"}},
       {.all_of = {"input", "output"}},
       check_whole_files});
  all.settings = [typed = all.settings](const Spec& spec) {
    const Settings settings = typed(spec);
    return Settings{settings.text, fixed_sources(spec, settings.sources)};
  };
  return all;
}

}  // namespace ladle::sort
