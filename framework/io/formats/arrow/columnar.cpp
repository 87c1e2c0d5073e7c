// Opens Parquet and Arrow files, and finds what their metadata leaves open: nulls, and the lengths
// of strings and lists.

#include <algorithm>
#include <mutex>

#include "framework/core/stop.hpp"
#include "framework/core/text.hpp"
#include "framework/core/threads/thread_pool.hpp"
#include "framework/io/elements/enums.hpp"
#include "framework/io/elements/meaning.hpp"
#include "framework/io/formats/arrow/column_storage.hpp"
#include "framework/io/formats/arrow/pandas_index.hpp"

namespace ladle {
namespace {

using namespace columnar;

ElementType type_of(const Column& column, Bytes longest) {
  using Kind = ElementType::Kind;
  ElementType type{Kind::signed_integer, column.size};
  if (column.kind == Column::Kind::unsigned_integer) type.kind = Kind::unsigned_integer;
  if (column.kind == Column::Kind::floating) type.kind = Kind::floating;
  if (column.kind == Column::Kind::boolean) return hdf5::boolean_type();
  if (column.kind == Column::Kind::text) return hdf5::utf8_type(std::max<Bytes>(longest, 1));
  if (column.kind == Column::Kind::bytes) return {Kind::string, std::max<Bytes>(longest, 1)};
  if (read_as_time(type, column.time)) set_zone(type, column.zone);
  share_meanings(type);
  return type;
}

bool is_needed(const std::string& column, const Source& source, const Needed& needed) {
  const std::string path = source.path.empty() ? "" : source.path.substr(1);
  if (!path.empty()) return names_column(path, column);
  const auto means = [&](const std::string& name) {
    return names_column(name, column) || name.starts_with(column + "_missing");
  };
  return !needed || std::any_of(needed->begin(), needed->end(), means);
}

// One file, while its groups are inspected on many threads.
class Inspection {
 public:
  Inspection(const TablePart& part, const Needed& needed) : file_(open(part)) {
    const std::vector<Column>& columns = file_->reader->columns();
    found_.resize(columns.size());
    rows_.resize(file_->reader->groups(), -1);
    std::vector<std::string> names;
    names.reserve(columns.size());
    for (const Column& column : columns) names.push_back(column.name);
    names = as_paths(names);
    for (Index i = 0; i < std::ssize(columns); ++i) {
      if (columns[i].problem.empty() && is_needed(names[i], part.source, needed)) {
        wanted_.push_back(i);
      }
    }
    // Only a column tells the rows.
    for (Index i = 0; i < std::ssize(columns) && wanted_.empty(); ++i) {
      if (columns[i].problem.empty()) wanted_.push_back(i);
    }
  }

  Index tasks() const { return std::ssize(wanted_) * file_->reader->groups(); }

  void run(Index task) {
    stop_if_requested();
    const Index column = wanted_[task % std::ssize(wanted_)];
    const Index group = task / std::ssize(wanted_);
    const auto is_settled = [&] {
      const std::lock_guard lock(mutex_);
      return found_[column].failed_group < group && rows_[group] >= 0;
    };
    if (is_settled()) return;
    try {
      const Input input = input_of(file_->file.open(), file_->file.size());
      add(column, group, file_->reader->inspect(input, column, group));
    } catch (...) {
      const std::string why = phrase_of(std::current_exception());
      const std::lock_guard lock(mutex_);
      if (group > found_[column].failed_group) return;
      found_[column].failed_group = group;
      found_[column].problem = file_->failure(column, group, why);
    }
  }

  TableFile finish() {
    for (Index group = 0; group < std::ssize(rows_); ++group) {
      if (rows_[group] < 0 && !wanted_.empty()) fail("{}", found_[wanted_[0]].problem);
      file_->starts.push_back(checked_add(file_->starts.back(), std::max<Index>(rows_[group], 0)));
    }
    TableFile table{.where = file_->file.path(),
                    .rows = file_->starts.back(),
                    .held_bytes = file_->reader->held_bytes()};
    for (Index i = 0; i < std::ssize(found_); ++i) table.columns.push_back(describe(i, table));
    apply_pandas_index(file_->reader->pandas_metadata(), table);
    return table;
  }

 private:
  struct Found {
    Facts facts;
    Index failed_group = INT64_MAX;  // the first
    std::string problem;
  };

  static std::shared_ptr<OpenFile> open(const TablePart& part) {
    const bool is_parquet = part.format == TablePart::Format::parquet;
    const std::string name = part.file.path();
    const Library& arrow = library(name + (is_parquet ? " is Parquet" : " is an Arrow file"));
    const Input input = input_of(part.file.open(), part.file.size());
    try {
      return std::make_shared<OpenFile>(
          OpenFile{part.file, is_parquet ? arrow.open_parquet(input) : arrow.open_ipc(input),
                   is_parquet ? "row group" : "batch"});
    } catch (...) {
      fail(
          "cannot read {}, of {} bytes: {}. If it is truncated or corrupt, copy or write it again.",
          name, part.file.size(), phrase_of(std::current_exception()));
    }
  }

  void add(Index column, Index group, const Facts& more) {
    const std::lock_guard lock(mutex_);
    rows_[group] = more.rows;
    Facts& facts = found_[column].facts;
    if (facts.width && more.width && facts.width != more.width) {
      throw std::runtime_error(
          fmt::format("its lists differ in length, as {} and {}", *facts.width, *more.width));
    }
    if (more.width) facts.width = more.width;
    facts.work = std::max(facts.work, more.work);
    facts.has_nulls |= more.has_nulls;
    facts.longest = std::max(facts.longest, more.longest);
    facts.string_bytes += more.string_bytes;
    facts.shortest_with_nul = std::min(facts.shortest_with_nul, more.shortest_with_nul);
  }

  TableColumn describe(Index index, const TableFile& table) const {
    const Column& column = file_->reader->columns()[index];
    Facts facts = found_[index].facts;
    if (!column.is_list) facts.width = 1;
    TableColumn described{.name = column.name,
                          .problem = found_[index].problem,
                          .has_nulls = facts.has_nulls,
                          .string_bytes = facts.string_bytes,
                          .shortest_with_nul = facts.shortest_with_nul,
                          .is_index = column.name.starts_with("__index_level_")};
    const std::string subject = fmt::format("the column {} of {}", column.name, table.where);
    if (!column.problem.empty()) {
      described.problem = fmt::format("cannot read {}: {}.", subject, column.problem);
    } else if (!std::binary_search(wanted_.begin(), wanted_.end(), index)) {
      described.problem = fmt::format("{} was not read, since the job does not name it.", subject);
    }
    if (!described.problem.empty() || column.kind == Column::Kind::null || !facts.width) {
      return described;
    }
    described.type = type_of(column, facts.longest);
    if (column.is_list) described.row_shape = {*facts.width};
    if (column.is_rounded) {
      described.warnings = {subject + " has decimals of over 15 digits, which float64 rounds."};
    }
    if (!column.extension.empty()) {
      described.warnings.push_back(
          fmt::format("{} is of the type {}, and is read as the {} that it stores.", subject,
                      excerpt(column.extension), described.type.name()));
    }
    described.open = [file = file_, index, facts](TableColumn::Form form, const ElementType& type) {
      return column_storage(file, index, facts, form, type);
    };
    return described;
  }

  std::shared_ptr<OpenFile> file_;
  std::vector<Index> wanted_;
  std::mutex mutex_;
  std::vector<Found> found_;  // by column
  std::vector<Index> rows_;   // by group
};

}  // namespace

std::vector<TableFile> open_columnar(const std::vector<TablePart>& parts, const Needed& needed) {
  if (parts.empty()) return {};
  ThreadPool threads(planning_threads(parts));
  std::vector<TableFile> files(parts.size());
  threads.for_each(std::ssize(parts), [&](Index part) {
    Inspection inspection(parts[part], needed);
    threads.for_each(inspection.tasks(), [&](Index task) { inspection.run(task); });
    files[part] = inspection.finish();
  });
  return files;
}

}  // namespace ladle
