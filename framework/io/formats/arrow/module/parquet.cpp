// Parquet, a page at a time, so that a row group may be larger than memory.

#include <arrow/io/file.h>
#include <fcntl.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include "framework/io/formats/arrow/module/parquet_values.hpp"

namespace ladle::columnar {
namespace {

constexpr Index most_values_in_a_byte = 10'000;
constexpr Index always_allowed = Index{1} << 28;

class Parquet final : public ColumnFile {
 public:
  explicit Parquet(const Input& input) {
    Pool pool({}, largest_expansion);
    const int copy = fcntl(input.descriptor, F_DUPFD_CLOEXEC, 0);  // Arrow closes it
    const auto footer =
        parquet::ParquetFileReader::Open(check(arrow::io::ReadableFile::Open(copy, &pool)),
                                         parquet::ReaderProperties(&pool))
            ->metadata();
    schema_ = footer->Subset({});
    pandas_ = pandas_metadata_in(schema_->key_value_metadata().get());
    find_columns();
    for (int group = 0; group < footer->num_row_groups(); ++group) {
      add_group(*footer->RowGroup(group), input.size);
    }
  }

  const std::vector<Column>& columns() const override { return columns_; }
  Index groups() const override { return std::ssize(rows_); }
  Bytes held_bytes() const override {
    return std::ssize(columns_) * (KiB + groups() * size_of<Chunk>);
  }
  std::string_view pandas_metadata() const override { return pandas_; }

  Facts inspect(const Input& input, Index column, Index group) const override {
    const Stored& stored = stored_[column];
    const Chunk& chunk = stored.chunks[group];
    const Leaf& leaf = stored.leaf;
    Facts facts{.rows = rows_[group], .width = leaf.width};
    const parquet::Type::type physical = stored.descriptor->physical_type();
    const bool is_bytes =
        physical == parquet::Type::BYTE_ARRAY || physical == parquet::Type::FIXED_LEN_BYTE_ARRAY;
    facts.work = work_for(input, chunk, is_bytes ? 0 : parquet::GetTypeByteSize(physical));

    Pool pool({}, largest_expansion);
    if (!leaf.width || !is_dense(chunk, group, *leaf.width)) {
      if (!leaf.column.is_list) throw std::runtime_error("its pages lack some values");
      Cursor cursor(input, stored, chunk, pool, 0);
      facts.width = width_of_lists(cursor, stored, facts.rows);
    }
    const bool may_have_nulls = stored.levels.def_level > 0 && chunk.nulls != 0 && facts.width != 0;
    if (!facts.width || leaf.column.kind == Column::Kind::null) {
      facts.has_nulls = facts.rows > 0;
    } else if (!is_bytes && (chunk.nulls >= 0 || leaf.column.kind == Column::Kind::floating)) {
      facts.has_nulls = may_have_nulls;
    } else if (is_bytes || may_have_nulls) {
      read(input, {column, group, {0, facts.rows}, *facts.width}, pool,
           gather_facts(leaf.column, facts));
    }
    facts.work = std::max(facts.work, pool.needed() + small_buffers / 2);
    return facts;
  }

  void read(const Input& input, const Request& request, const Visit& visit) const override {
    Pool pool(request.work, limit_for(request.work));
    read(input, request, pool, visit);
  }

 private:
  void find_columns() {
    parquet::arrow::SchemaManifest manifest;
    check(parquet::arrow::SchemaManifest::Make(schema_->schema(), schema_->key_value_metadata(),
                                               parquet::ArrowReaderProperties(), &manifest));
    arrow::FieldVector fields;
    for (const auto& top : manifest.schema_fields) fields.push_back(top.field);
    for (const Leaf& leaf : leaves_of(fields)) {
      const parquet::arrow::SchemaField* field = &manifest.schema_fields.at(leaf.path[0]);
      for (std::size_t i = 1; i < leaf.path.size(); ++i) field = &field->children.at(leaf.path[i]);
      while (!field->is_leaf()) field = &field->children.at(0);
      indices_.push_back(field->column_index);
      stored_.push_back({leaf, schema_->schema()->Column(field->column_index), field->level_info});
      columns_.push_back(leaf.column);
    }
  }

  void add_group(const parquet::RowGroupMetaData& group, Bytes file_size) {
    if (group.num_rows() == 0) return;
    rows_.push_back(group.num_rows());
    const bool always_compressed = schema_->writer_version().VersionLt(
        parquet::ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION());
    for (std::size_t i = 0; i < stored_.size(); ++i) {
      const auto chunk = group.ColumnChunk(indices_[i]);
      if (!chunk->file_path().empty()) throw std::runtime_error("it only describes other files");
      Bytes begin = chunk->data_page_offset();
      if (chunk->has_dictionary_page() && chunk->dictionary_page_offset() > 0) {
        begin = std::min(begin, chunk->dictionary_page_offset());
      }
      const Bytes size = chunk->total_compressed_size();
      if (group.num_rows() < 0 || begin < 0 || size < 0 || size > file_size - begin) {
        throw std::runtime_error("row group " + std::to_string(groups() - 1) + " lies outside it");
      }
      const auto statistics = chunk->encoded_statistics();
      const Index nulls = statistics && statistics->has_null_count ? statistics->null_count : -1;
      // Runs of one value take next to no room, and could keep a job reading for ever.
      levels_ += std::clamp<Index>(chunk->num_values(), 0, INT64_MAX - levels_);
      if ((levels_ - always_allowed) / most_values_in_a_byte > file_size) {
        throw std::runtime_error("it expands past the limit of 10,000 values for each byte");
      }
      stored_[i].chunks.push_back({{begin, begin + size},
                                   chunk->num_values(),
                                   nulls,
                                   chunk->compression(),
                                   always_compressed});
    }
  }

  // Whether each value has a level, so that a row's place is known. A null list has only one.
  bool is_dense(const Chunk& chunk, Index group, Index width) const {
    return chunk.levels % rows_[group] == 0 && chunk.levels / rows_[group] == width;
  }

  void read(const Input& input, const Request& request, Pool& pool, const Visit& visit) const {
    const Stored& stored = stored_[request.column];
    const Chunk& chunk = stored.chunks[request.group];
    const Range wanted{request.rows.begin * request.width, request.rows.end * request.width};
    const Index first = is_dense(chunk, request.group, request.width) ? wanted.begin : 0;
    Cursor cursor(input, stored, chunk, pool, first);
    Spreader(stored, request.width, wanted, visit).run(cursor, first);
  }

  std::shared_ptr<parquet::FileMetaData> schema_;  // the footer, less its row groups
  std::string pandas_;
  std::vector<Stored> stored_;
  std::vector<int> indices_;  // of the same in the file
  std::vector<Column> columns_;
  std::vector<Index> rows_;
  Index levels_ = 0;
};

}  // namespace

std::unique_ptr<ColumnFile> open_parquet(const Input& input) {
  return std::make_unique<Parquet>(input);
}

}  // namespace ladle::columnar
