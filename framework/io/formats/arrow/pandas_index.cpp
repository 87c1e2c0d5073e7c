#include "framework/io/formats/arrow/pandas_index.hpp"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "framework/io/array/composed_storage.hpp"

namespace ladle::columnar {
namespace {

template <class Number>
class Progression final : public Storage {
 public:
  Progression(Index start, Index step) : start_(start), step_(step) {}

  void read(const Window& window, ReadContext& /*context*/) const override {
    const Window::Axis rows = window.axes[0];
    for (Index i = 0; i < rows.range.size(); ++i) {
      const auto value = static_cast<Number>(start_ + (rows.range.begin + i) * step_);
      std::memcpy(window.data + i * rows.stride, &value, sizeof value);
    }
  }

 private:
  Index start_;
  Index step_;
};

// A part that was cut from a frame may still have the whole frame's range, which pandas then drops.
bool has_rows(Index start, Index stop, Index step, Index rows) {
  Index span = 0;
  if (step == 0 || __builtin_sub_overflow(stop, start, &span)) return false;
  if (span == 0 || (span < 0) != (step < 0)) return rows == 0;
  return (span + (span < 0 ? 1 : -1)) / step == rows - 1;
}

void add_range(const nlohmann::json& range, TableFile& table) {
  if (range.at("kind") != "range" || !range.at("name").is_string()) return;
  const std::string name = range.at("name");
  const Index start = range.at("start"), step = range.at("step");
  if (!has_rows(start, range.at("stop"), step, table.rows) ||
      std::ranges::count(table.columns, name, &TableColumn::name) > 0) {
    return;
  }
  TableColumn column{.name = name, .type = element_type_of<Index>(), .is_index = true};
  column.open = [=](TableColumn::Form form, const ElementType&) -> StoragePtr {
    if (form == TableColumn::Form::missing) return constant_storage({std::byte{0}});
    if (form == TableColumn::Form::values) return std::make_shared<Progression<Index>>(start, step);
    return std::make_shared<Progression<double>>(start, step);
  };
  table.columns.push_back(std::move(column));
}

}  // namespace

void apply_pandas_index(std::string_view metadata, TableFile& table) try {
  if (metadata.empty()) return;
  const auto frame = nlohmann::json::parse(metadata);
  for (const nlohmann::json& level : frame.at("index_columns")) {
    if (level.is_object()) {
      add_range(level, table);
      continue;
    }
    const std::string name = level;
    for (TableColumn& column : table.columns) {
      column.is_index |= column.name == name;
    }
  }
} catch (const nlohmann::json::exception&) {
  return;
}

}  // namespace ladle::columnar
