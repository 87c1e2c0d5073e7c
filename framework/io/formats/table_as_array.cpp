#include "framework/io/array/composed_storage.hpp"
#include "framework/io/elements/meaning.hpp"
#include "framework/io/formats/tables.hpp"

namespace ladle {
namespace {

using Form = TableColumn::Form;

std::vector<Index> chosen_columns(const TableFile& file, const Source& source) {
  const std::string path = source.path.empty() ? "" : source.path.substr(1);
  std::vector<Index> chosen;
  for (Index i = 0; i < std::ssize(file.columns); ++i) {
    const TableColumn& column = file.columns[i];
    if (path.empty() ? !column.is_index : names_column(path, column.name)) chosen.push_back(i);
  }
  if (chosen.empty()) fail_no_column(file, path);
  return chosen;
}

FoundArray matrix_of(const TableFile& file, const std::vector<Index>& chosen, bool as_numbers) {
  FoundArray matrix{{.name = "data", .where = file.where, .shape = {file.rows, 0}},
                    {element_type_of<double>()}};
  std::vector<std::pair<StoragePtr, Shape>> columns;
  for (const Index index : chosen) {
    const TableColumn& column = file.columns[index];
    if (chosen.size() == 1 && !(as_numbers && column.type.is_real())) {
      return found_column(file, column, Form::values);
    }
    if (column.problem.empty() && !column.type.is_real()) {
      fail(
          "{} is read as a matrix, but its column {} holds text. Save the numbers alone, or name "
          "one column as FILE:/name.",
          file.where, column.name);
    }
    FoundArray found = found_column(file, column, Form::numbers);
    if (chosen.size() == 1) return found;
    auto& warnings = matrix.info.warnings;
    warnings.insert(warnings.end(), column.warnings.begin(), column.warnings.end());
    matrix.info.shape[1] += element_count(column.row_shape);
    matrix.info.headings.push_back({column.name, meaning_of(column.type).time});
    columns.emplace_back(std::move(found.storage), std::move(found.info.shape));
  }
  if (!file.open_rows) matrix.info.layout = Layout::column_major;
  matrix.storage = file.open_rows ? file.open_rows(chosen) : side_by_side(std::move(columns));
  return matrix;
}

// Whether a column keeps its own type: it has no nulls, and one type in all parts.
bool keeps_type(const std::vector<TableFile>& files, const Source& source) {
  const TableColumn& first = files[0].columns[chosen_columns(files[0], source)[0]];
  return std::ranges::all_of(files, [&](const TableFile& file) {
    const TableColumn& column = file.columns[chosen_columns(file, source)[0]];
    return !column.has_nulls && same_layout(column.type, first.type);
  });
}

void require_same_times(const TableFile& first, const TableFile& file, const Source& source) {
  const std::vector<Index> ours = chosen_columns(first, source),
                           theirs = chosen_columns(file, source);
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const TableColumn& column = first.columns[ours[i]];
    if (const auto difference = difference_in_times(column, file.columns[theirs[i]])) {
      fail("{} and {} are not parts of one matrix, since their column {} differs in {}.",
           first.where, file.where, column.name, *difference);
    }
  }
}

}  // namespace

ArrayPtr open_table_as_array(const std::vector<TablePart>& parts,
                             const std::vector<std::string>& warnings) {
  const Source& source = parts.front().source;
  const std::vector<TableFile> files = open_table_files(parts, std::nullopt);
  const bool as_numbers = !files.empty() && !keeps_type(files, source);
  const auto joined = std::make_shared<JoinedStorage>();
  std::optional<FoundArray> whole;
  std::vector<std::string> first_names;
  for (const TableFile& file : files) {
    const std::vector<Index> chosen = chosen_columns(file, source);
    std::vector<std::string> names;
    names.reserve(chosen.size());
    for (const Index index : chosen) names.push_back(file.columns[index].name);
    const FoundArray part = matrix_of(file, chosen, as_numbers);
    if (!whole) {
      whole = part;
      first_names = names;
    }
    whole->info.shape[0] = part.info.shape[0];
    if (names != first_names || part.info.shape != whole->info.shape ||
        !same_layout(part.type.type, whole->type.type)) {
      fail("{} and {} differ in their columns, so they are not parts of one matrix.",
           files.front().where, file.where);
    }
    require_same_times(files.front(), file, source);
    joined->append(part.storage, file.rows);
  }
  if (!whole) fail("no file matches {}. Check the path.", source.file.string());
  whole->info.shape[0] = joined->rows();
  whole->storage = joined;
  whole->info.warnings.insert(whole->info.warnings.end(), warnings.begin(), warnings.end());
  if (files.size() > 1) whole->info.where = source.file;
  return make_array(*whole, source);
}

}  // namespace ladle
