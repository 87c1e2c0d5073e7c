// Arrow's own format, as a file (Feather) or a stream. It is made to be mapped: only the pages of
// the wanted rows and column are touched, and they are let go after each read.

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/message.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/decimal.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <deque>
#include <system_error>

#include "framework/io/formats/arrow/module/columns.hpp"
#include "framework/io/formats/arrow/module/pool.hpp"

namespace ladle::columnar {
namespace {

using arrow::Type;
using ArrayPtr = std::shared_ptr<arrow::Array>;
namespace ipc = arrow::ipc;

class Mapping final : public arrow::Buffer {
 public:
  explicit Mapping(const Input& input) : Buffer(map(input), input.size) {}
  ~Mapping() override { munmap(const_cast<std::uint8_t*>(data_), size_); }

 private:
  static const std::uint8_t* map(const Input& input) {
    void* const data = mmap(nullptr, input.size, PROT_READ, MAP_PRIVATE, input.descriptor, 0);
    if (data == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
    return static_cast<const std::uint8_t*>(data);
  }
};

// A stream of a schema, and only some of a file's other messages.
class Messages final : public ipc::MessageReader {
 public:
  Messages(const Input& input, std::shared_ptr<arrow::Buffer> schema, std::deque<Bytes> offsets)
      : file_(std::make_shared<Mapping>(input)),
        schema_(std::move(schema)),
        offsets_(std::move(offsets)) {}

  arrow::Result<std::unique_ptr<ipc::Message>> ReadNextMessage() override {
    if (schema_) return ipc::Message::Open(std::move(schema_), nullptr);
    if (offsets_.empty()) return nullptr;
    ARROW_RETURN_NOT_OK(file_.Seek(offsets_.front()));
    offsets_.pop_front();
    return ipc::ReadMessage(&file_, &pool_);
  }

 private:
  Pool pool_{{}, largest_expansion};  // for metadata that is not aligned
  arrow::io::BufferReader file_;
  std::shared_ptr<arrow::Buffer> schema_;  // until it is read
  std::deque<Bytes> offsets_;
};

template <class Derived>
const Derived& as(const arrow::Array& array) {
  return static_cast<const Derived&>(array);
}

// One column of a batch: the structs around it, then a list, a dictionary, and its values.
class Unnested {
 public:
  Unnested(const Leaf& leaf, const ArrayPtr& top) : leaf_(leaf) {
    enter(top);
    for (std::size_t depth = 1; depth < leaf.path.size(); ++depth) {
      enter(as<arrow::StructArray>(*levels_.back()).field(leaf.path[depth]));
    }
    values_ = levels_.back();
    if (leaf.column.is_list) values_ = arrow::MakeArray(values_->data()->child_data[0]);
    if (values_->type_id() == Type::DICTIONARY) {
      codes_ = values_;
      values_ = as<arrow::DictionaryArray>(*codes_).dictionary();
    }
  }

  bool may_have_nulls() const {
    const auto has = [](const ArrayPtr& array) { return array && array->null_count() > 0; };
    return has(values_) || has(codes_) || std::any_of(levels_.begin(), levels_.end(), has);
  }

  std::optional<Index> first_width() const {
    for (Index row = 0; row < levels_.back()->length(); ++row) {
      if (const auto items = items_of(row)) return items->size();
    }
    return std::nullopt;
  }

  void read(Range rows, Index width, const Visit& visit) const {
    const Bytes size = leaf_.column.size;
    if (!leaf_.column.is_list && !codes_ && is_as_stored() && !may_have_nulls()) {
      return visit({stored(rows.begin), nullptr, rows.size()});
    }
    alignas(16) std::array<std::byte, 16 * batch_values> data;
    std::array<bool, batch_values> valid;
    Index count = 0;
    for (Index row = rows.begin; row < rows.end; ++row) {
      const auto items = items_of(row);
      if (items && items->size() != width) fail_ragged(width, items->size());
      for (Index i = 0; i < width; ++i) {
        valid[count] = items && get(items->begin + i, data.data() + count * size);
        if (++count == batch_values) visit({data.data(), valid.data(), std::exchange(count, 0)});
      }
    }
    visit({data.data(), valid.data(), count});
  }

 private:
  void enter(const ArrayPtr& array) {
    if (array->type_id() != Type::EXTENSION) return levels_.push_back(array);
    enter(as<arrow::ExtensionArray>(*array).storage());
  }

  // None if the row is null.
  std::optional<Range> items_of(Index row) const {
    for (const ArrayPtr& level : levels_) {
      if (level->IsNull(row)) return std::nullopt;
    }
    const auto items = [&](const auto& list) {
      return shifted({0, list.value_length(row)}, list.value_offset(row));
    };
    const arrow::Array& list = *levels_.back();
    if (!leaf_.column.is_list) return Range{row, row + 1};
    if (list.type_id() == Type::LIST) return items(as<arrow::ListArray>(list));
    if (list.type_id() == Type::LARGE_LIST) return items(as<arrow::LargeListArray>(list));
    return items(as<arrow::FixedSizeListArray>(list));
  }

  bool is_as_stored() const {
    return values_->type()->byte_width() == leaf_.column.size && !leaf_.scale &&
           !leaf_.column.is_string();
  }

  const std::byte* stored(Index index) const {
    const Bytes offset = (values_->offset() + index) * values_->type()->byte_width();
    return values_->data()->GetValues<std::byte>(1, offset);
  }

  std::string_view string(Index index) const {
    const Type::type id = values_->type_id();
    if (arrow::is_binary_like(id)) return as<arrow::BinaryArray>(*values_).GetView(index);
    if (arrow::is_large_binary_like(id))
      return as<arrow::LargeBinaryArray>(*values_).GetView(index);
    if (id != Type::FIXED_SIZE_BINARY) return as<arrow::BinaryViewArray>(*values_).GetView(index);
    return as<arrow::FixedSizeBinaryArray>(*values_).GetView(index);
  }

  // Says whether there is a value.
  bool get(Index index, std::byte* to) const {
    if (codes_ && codes_->IsNull(index)) return false;
    if (codes_) index = as<arrow::DictionaryArray>(*codes_).GetValueIndex(index);
    if (values_->IsNull(index)) return false;
    if (leaf_.column.is_string()) {
      new (to) std::string_view(string(index));
    } else if (values_->type_id() == Type::BOOL) {
      leaf_.put_integer(as<arrow::BooleanArray>(*values_).Value(index) ? 1 : 0, to);
    } else if (is_as_stored()) {
      std::memcpy(to, stored(index), leaf_.column.size);
    } else if (values_->type_id() == Type::DECIMAL128) {
      leaf_.put_decimal(arrow::Decimal128(as<arrow::Decimal128Array>(*values_).Value(index)), to);
    } else {  // a narrow decimal, or a date or time of 32 bits
      std::int32_t narrow = 0;
      std::int64_t wide = 0;
      const Bytes size = values_->type()->byte_width();
      std::memcpy(size == 4 ? static_cast<void*>(&narrow) : &wide, stored(index), size);
      leaf_.put_decimal(size == 4 ? narrow : wide, to);
    }
    return true;
  }

  const Leaf& leaf_;
  std::vector<ArrayPtr> levels_;
  ArrayPtr codes_;
  ArrayPtr values_;
};

class Ipc final : public ColumnFile {
 public:
  explicit Ipc(const Input& input) {
    Pool pool({}, largest_expansion);
    find_messages(std::make_shared<Mapping>(input), pool);
    const auto schema = open(input, {}, pool, {})->schema();
    pandas_ = pandas_metadata_in(schema->metadata().get());
    leaves_ = leaves_of(schema->fields());
    columns_ = columns_of(leaves_);
  }

  const std::vector<Column>& columns() const override { return columns_; }
  Index groups() const override { return std::ssize(batches_); }
  Bytes held_bytes() const override { return 3 * schema_->size() + 16 * groups(); }
  std::string_view pandas_metadata() const override { return pandas_; }

  Facts inspect(const Input& input, Index column, Index group) const override {
    const Leaf& leaf = leaves_[column];
    Pool pool({}, largest_expansion);
    const ArrayPtr array = load(input, leaf, group, pool);
    check(array->ValidateFull());
    Facts facts{.rows = array->length(), .width = leaf.width, .work = pool.needed()};
    const Unnested values(leaf, array);
    if (!facts.width) facts.width = values.first_width();
    if (!facts.width || leaf.column.kind == Column::Kind::null) {
      facts.has_nulls = facts.rows > 0;
    } else if (!leaf.width || leaf.column.is_string() || values.may_have_nulls()) {
      values.read({0, facts.rows}, *facts.width, gather_facts(leaf.column, facts));
    }
    return facts;
  }

  void read(const Input& input, const Request& request, const Visit& visit) const override {
    const Leaf& leaf = leaves_[request.column];
    Pool pool(request.work, limit_for(request.work));
    const ArrayPtr array = load(input, leaf, request.group, pool);
    check(array->Validate());
    if (array->length() < request.rows.end) throw std::runtime_error("it has changed");
    Unnested(leaf, array).read(request.rows, request.width, visit);
  }

 private:
  // Arrow's reader of files would copy each batch whole. But a file holds a stream, after its
  // signature and some zeros, and its footer tells whether that is complete.
  void find_messages(const std::shared_ptr<arrow::Buffer>& bytes, Pool& pool) {
    const std::string_view all(*bytes);
    arrow::io::BufferReader file(bytes);
    std::optional<Index> expected;
    Bytes start = 0;
    if (constexpr std::string_view signature = "ARROW1"; all.starts_with(signature)) {
      if (!all.ends_with(signature)) throw std::runtime_error("it ends before its footer");
      expected = check(ipc::RecordBatchFileReader::Open(&file))->num_record_batches();
      start = round_down(static_cast<Bytes>(all.find_first_not_of('\0', signature.size())), 8);
    }
    is_stream_ = !expected;
    check(file.Seek(start));
    if (auto schema = ipc::ReadMessage(&file, &pool); is_stream_ || (schema.ok() && *schema)) {
      const auto message = check(std::move(schema));
      if (!message) throw std::runtime_error("it has no schema");
      schema_ = arrow::Buffer::FromString(message->metadata()->ToString());
    } else {  // Polars gives it no length, so it ends where the next message starts
      const auto starts_message = [&](Bytes at) { return all.substr(at, 4) == "\xff\xff\xff\xff"; };
      Bytes end = start;
      while (end + 4 < std::ssize(all) && !starts_message(end)) end += 4;
      schema_ = arrow::Buffer::FromString(std::string(all.substr(start, end - start)));
      check(file.Seek(end));
    }
    while (true) {
      const Bytes offset = check(file.Tell());
      const auto message = ipc::ReadMessage(&file, &pool);
      if (expected == groups() && !message.ok()) return;  // not all writers mark the end
      if (!message.ok()) {
        check(message.status().WithMessage("at byte ", offset, ": ", message.status().message()));
      }
      if (*message == nullptr) break;
      const ipc::MessageType type = (*message)->type();
      if (type == ipc::MessageType::RECORD_BATCH) batches_.push_back(offset);
      if (type == ipc::MessageType::DICTIONARY_BATCH) dictionaries_.push_back(offset);
    }
    if (expected.value_or(groups()) != groups()) throw std::runtime_error("batches are missing");
  }

  std::shared_ptr<arrow::RecordBatchReader> open(const Input& input, std::deque<Bytes> messages,
                                                 Pool& pool, std::vector<int> fields) const {
    const ipc::IpcReadOptions options{
        .memory_pool = &pool, .included_fields = std::move(fields), .use_threads = false};
    return check(ipc::RecordBatchStreamReader::Open(
        std::make_unique<Messages>(input, schema_, std::move(messages)), options));
  }

  ArrayPtr load(const Input& input, const Leaf& leaf, Index group, Pool& pool) const {
    std::deque<Bytes> messages;
    for (const Bytes dictionary : dictionaries_) {
      if (dictionary < batches_[group] || !is_stream_) messages.push_back(dictionary);
    }
    messages.push_back(batches_[group]);
    const auto batch = check(open(input, std::move(messages), pool, {leaf.path[0]})->Next());
    if (!batch) throw std::runtime_error("it has changed");
    if (batch->column(0)->length() != batch->num_rows())
      throw std::runtime_error("rows are missing");
    return batch->column(0);
  }

  bool is_stream_ = false;
  std::shared_ptr<arrow::Buffer> schema_;
  std::vector<Bytes> dictionaries_;  // these are the offsets of messages
  std::vector<Bytes> batches_;
  std::string pandas_;
  std::vector<Leaf> leaves_;
  std::vector<Column> columns_;
};

}  // namespace

std::unique_ptr<ColumnFile> open_ipc(const Input& input) { return std::make_unique<Ipc>(input); }

}  // namespace ladle::columnar
