#include "framework/io/formats/delimited/text_storage.hpp"

#include <algorithm>
#include <cstring>

#include "framework/io/array/decode_cache.hpp"

namespace ladle::delimited {
namespace {

using Form = TableColumn::Form;

Bytes text_room(const Block& block) { return round_up(block.bytes.size() + 1, 64); }

Bytes tile_bytes(const TextFile& file, const Block& block) {
  return file.cell_bytes(block.bytes.size(), block.rows.size());
}

Bytes work_bytes(const TextFile& file, const Block& block) {
  return text_room(block) + file.work_bytes(block.bytes.size(), block.rows.size());
}

class TextStorage final : public Storage {
 public:
  TextStorage(std::shared_ptr<const TextFile> file, std::vector<TypedColumn> columns, Form form,
              const ElementType& type, BlockNeed need)
      : file_(std::move(file)),
        columns_(std::move(columns)),
        form_(form),
        is_real_(type.kind == ElementType::Kind::floating),
        null_(null_element(form, type)),
        need_(need) {}

  // A sort reads a column at a time, and a solve reads its matrix several times.
  DecodeNeed decode_need(int threads) const override {
    const Bytes kept = file_->dialect.columns > 1 ? need_.all : 0;
    const Bytes row_bytes = ceil_div(need_.all, std::max<Index>(need_.rows, 1));
    const double cell_seconds =
        3e-8 + 3e-9 * static_cast<double>(row_bytes) / static_cast<double>(file_->dialect.columns);
    return {.least = need_.largest,
            .useful = (threads + 1) * need_.largest + kept,
            .byte_seconds = cell_seconds / static_cast<double>(null_.size()),
            .shared_row_bytes = kept > 0 ? row_bytes : 0};
  }

  void read(const Window& window, ReadContext& context) const override {
    const Window::Axis down = window.axes[0];
    const Window::Axis across = window.axes.size() > 1 ? window.axes[1] : Window::Axis{{0, 1}};
    const auto& blocks = file_->blocks;
    const auto is_before = [&](const Block& block) { return block.rows.end <= down.range.begin; };
    auto block = std::partition_point(blocks.begin(), blocks.end(), is_before);
    for (; block != blocks.end() && block->rows.begin < down.range.end; ++block) {
      const Range rows = intersect(block->rows, down.range);
      const auto convert = [&](ConstHostBytes tile) {
        const columnar::Cells cells =
            file_->cells_in({const_cast<std::byte*>(tile.data()), tile.size()}, block->rows.size());
        for (Index j = 0; j < across.range.size(); ++j) {
          const TypedColumn& column = columns_[across.range.begin + j];
          std::byte* to =
              window.data + j * across.stride + (rows.begin - down.range.begin) * down.stride;
          for (Index row = rows.begin; row < rows.end; ++row, to += down.stride) {
            if (!write(cells.at(row - block->rows.begin, column.index), column, to)) fail_changed();
          }
        }
      };
      context.cache().with_tile(
          {file_->id, block->rows.begin}, tile_bytes(*file_, *block), work_bytes(*file_, *block),
          [&](HostBytes tile, HostBytes work) {
            context.files().file(file_->data.input());
            split(*block, tile, work);
          },
          convert);
    }
  }

 private:
  [[noreturn]] void fail_changed() const {
    fail("{} has changed while it was being read. Run the job again.", file_->name);
  }

  void split(const Block& block, HostBytes tile, HostBytes work) const {
    const HostSpan<char> lines = work.first(block.bytes.size()).as<char>();
    if (file_->data.read(block.bytes.begin, lines.bytes()) != lines.size()) fail_changed();
    if (std::memchr(lines.data(), 0, lines.size()) != nullptr) fail_changed();
    work[lines.size()] = std::byte{0};
    const std::string_view rows = block.is_tidy ? std::string_view(lines.begin(), lines.end())
                                                : keep_rows(lines, file_->dialect).text;
    if (!file_->arrow.split(rows, file_->dialect.delimiter,
                            file_->cells_in(tile, block.rows.size()),
                            work.from(text_room(block)))) {
      fail_changed();
    }
  }

  // Says whether the cell is still of its column's type.
  bool write(std::string_view cell, const TypedColumn& column, std::byte* to) const {
    if (column.reading != text) cell = trimmed(cell);
    if (column.reading == text ? cell.empty() : names_null(cell)) {
      std::memcpy(to, null_.data(), null_.size());
    } else if (form_ == Form::missing) {
      *to = std::byte{0};
    } else if (column.reading == text) {
      if (cell.size() > null_.size()) return false;
      std::memcpy(to, cell.data(), cell.size());
      std::memset(to + cell.size(), 0, null_.size() - cell.size());
    } else if (is_real_ && column.reading < boolean) {
      const auto value = file_->reader.to_real(cell, column.reading);
      if (!value) return false;
      std::memcpy(to, &*value, sizeof(double));
    } else {
      const auto value = file_->reader.to_integer(cell, column.reading, column.time_digits);
      if (!value) return false;
      const auto number = static_cast<double>(*value);
      std::memcpy(to, is_real_ ? static_cast<const void*>(&number) : &*value, null_.size());
    }
    return true;
  }

  std::shared_ptr<const TextFile> file_;
  std::vector<TypedColumn> columns_;
  Form form_;
  bool is_real_;
  std::vector<std::byte> null_;
  BlockNeed need_;
};

}  // namespace

void BlockNeed::add(const TextFile& file) {
  for (const Block& block : file.blocks) {
    largest =
        std::max(largest, DecodeCache::room_for(tile_bytes(file, block), work_bytes(file, block)));
    all += DecodeCache::room_for(tile_bytes(file, block), 0);
    rows += block.rows.size();
  }
}

StoragePtr text_storage(std::shared_ptr<const TextFile> file, std::vector<TypedColumn> columns,
                        Form form, const ElementType& type, BlockNeed need) {
  return std::make_shared<TextStorage>(std::move(file), std::move(columns), form, type, need);
}

}  // namespace ladle::delimited
