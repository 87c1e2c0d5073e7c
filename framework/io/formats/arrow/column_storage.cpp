#include "framework/io/formats/arrow/column_storage.hpp"

#include <algorithm>

#include "framework/io/array/decode_cache.hpp"
#include "framework/io/elements/values.hpp"

namespace ladle::columnar {
namespace {

using Form = TableColumn::Form;

constexpr Bytes ample_tile = 8 * MiB;  // beside which a group's dictionary costs little
constexpr Index furthest_ahead = 64;
constexpr double byte_seconds = 1e-9;

// Tiles are rows of one group, as many as suit the cache. Each is decoded from the page it starts
// in.
class ColumnStorage final : public Storage {
 public:
  ColumnStorage(std::shared_ptr<const OpenFile> file, Index column, const Facts& facts, Form form,
                const ElementType& type)
      : file_(std::move(file)),
        column_(column),
        width_(facts.width.value_or(1)),
        work_(facts.work),
        may_be_null_(facts.has_nulls || type.kind == ElementType::Kind::floating),
        form_(form),
        element_(type.size),
        null_(null_element(form, type)) {}

  DecodeNeed decode_need(int threads) const override {
    Index rows = 0;
    for (std::size_t i = 1; i < file_->starts.size(); ++i) {
      rows = std::max(rows, file_->starts[i] - file_->starts[i - 1]);
    }
    const auto tile = [&](Bytes size) {
      return std::clamp<Index>(size / row_bytes(), 1, rows) * row_bytes();
    };
    return {
        DecodeCache::room_for(tile(std::max(32 * KiB, work_ / 8)), work_),
        std::max(threads + 2, 12) * DecodeCache::room_for(tile(std::max(ample_tile, work_)), work_),
        tile(work_), byte_seconds};
  }

  void read(const Window& window, ReadContext& context) const override {
    DecodeCache& cache = context.cache();
    const Bytes size = std::min(std::max(std::min(cache.capacity() / 16, ample_tile), work_),
                                round_down(cache.capacity(), 64) - round_up(work_, 64));
    const Index most_rows = std::max<Index>(size / row_bytes(), 1);
    for (Index row = window.axes[0].range.begin; row < window.axes[0].range.end;) {
      const Range tile = tile_at(row, most_rows);
      decode_ahead(tile, most_rows, context);
      Window part = window.clipped(0, tile);
      part.axes[0].range = shifted(part.axes[0].range, -tile.begin);
      Shape shape{tile.size(), width_};
      shape.resize(window.axes.size());
      cache.with_tile({id_, tile.begin}, tile.size() * row_bytes(), work_, decoder(tile, context),
                      [&](ConstHostBytes from) { fill_from_memory(part, shape, from.data()); });
      row = tile.end;
    }
  }

 private:
  Bytes row_bytes() const { return checked_multiply(width_, element_); }

  Index group_of(Index row) const {
    const auto& starts = file_->starts;
    return std::upper_bound(starts.begin(), starts.end(), row) - starts.begin() - 1;
  }

  Range tile_at(Index row, Index most_rows) const {
    const Index group = group_of(row);
    const Index first = file_->starts[group];
    const Index rows = file_->starts[group + 1] - first;
    const Index step = ceil_div(rows, ceil_div(rows, most_rows));
    return shifted(chunk_of(rows, step, (row - first) / step), first);
  }

  // A tile is larger than one thread's read. So in place of waiting for it, decode the next.
  void decode_ahead(Range tile, Index most_rows, ReadContext& context) const {
    DecodeCache& cache = context.cache();
    const Bytes room = DecodeCache::room_for(tile.size() * row_bytes(), work_);
    Range next = tile;
    for (Index ahead = std::min(cache.capacity() / room - 2, furthest_ahead); ahead > 0; --ahead) {
      if (next.end == file_->starts.back()) return;
      if (cache.state_of({id_, tile.begin}) != DecodeCache::State::decoding) return;
      next = tile_at(next.end, most_rows);
      cache.prefetch({id_, next.begin}, next.size() * row_bytes(), work_, decoder(next, context));
    }
  }

  DecodeCache::Decode decoder(Range tile, ReadContext& context) const {
    return [this, tile, &context](HostBytes to, HostBytes work) {
      const Index group = group_of(tile.begin);
      const Input input = input_of(context.files().file(file_->file), file_->file.size());
      try {
        file_->reader->read(input,
                            {column_, group, shifted(tile, -file_->starts[group]), width_, work},
                            [&](const Values& values) {
                              write(values, to.first(values.count * element_).data());
                              to = to.from(values.count * element_);
                            });
      } catch (...) {
        fail("{}", file_->failure(column_, group, phrase_of(std::current_exception())));
      }
      LADLE_ASSERT(to.empty());
    };
  }

  void write(const Values& values, std::byte* to) const {
    const Column& column = file_->reader->columns()[column_];
    const auto is_null = [&](Index i) { return values.valid != nullptr && !values.valid[i]; };
    if (form_ == Form::missing) {
      std::memset(to, 0, values.count);
    } else if (column.is_string()) {
      std::memset(to, 0, values.count * element_);
      for (Index i = 0; i < values.count; ++i) {
        if (is_null(i)) continue;
        const auto text = load<std::string_view>(values.data + i * column.size);
        if (std::ssize(text) > element_) throw std::runtime_error("it has changed");
        text.copy(reinterpret_cast<char*>(to + i * element_), text.size());
      }
    } else if (form_ == Form::values) {
      std::memcpy(to, values.data, values.count * element_);
    } else {
      write_numbers(column, values, to);
    }
    for (Index i = 0; values.valid != nullptr && i < values.count; ++i) {
      if (!is_null(i)) continue;
      if (!may_be_null_) throw std::runtime_error("it has nulls, which its statistics deny");
      std::memcpy(to + i * element_, null_.data(), element_);
    }
  }

  static void write_numbers(const Column& column, const Values& values, std::byte* to) {
    using Kind = ElementType::Kind;
    const Kind kind = column.kind == Column::Kind::floating         ? Kind::floating
                      : column.kind == Column::Kind::signed_integer ? Kind::signed_integer
                                                                    : Kind::unsigned_integer;
    visit_real({kind, column.size}, [&]<class Stored>(Stored) {
      const Decoder<Stored> plain{Meaning()};
      for (Index i = 0; i < values.count; ++i) {
        const double number = plain.number(load<Stored>(values.data + i * size_of<Stored>));
        std::memcpy(to + i * size_of<double>, &number, sizeof number);
      }
    });
  }

  std::uint64_t id_ = unique_id();
  std::shared_ptr<const OpenFile> file_;
  Index column_;
  Index width_;
  Bytes work_;
  bool may_be_null_;
  Form form_;
  Bytes element_;
  std::vector<std::byte> null_;
};

}  // namespace

std::string OpenFile::failure(Index column, Index group, const std::string& why) const {
  return fmt::format("cannot read the column {} of {}, in {} {}: {}.",
                     reader->columns()[column].name, file.path().string(), group_name, group, why);
}

std::string phrase_of(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    std::string phrase = error.what();
    std::replace(phrase.begin(), phrase.end(), '\n', ' ');
    return phrase.substr(0, phrase.find_last_not_of(". ") + 1);
  }
}

Input input_of(const std::shared_ptr<const File>& file, Bytes size) {
  return {file->descriptor(), size, [file](Bytes offset, HostBytes to) { file->read(offset, to); }};
}

StoragePtr column_storage(std::shared_ptr<const OpenFile> file, Index column, const Facts& facts,
                          Form form, const ElementType& type) {
  return std::make_shared<ColumnStorage>(std::move(file), column, facts, form, type);
}

}  // namespace ladle::columnar
