#include "sort/table/selection.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "framework/io/array/conversion.hpp"
#include "framework/io/elements/meaning.hpp"

namespace ladle::sort {
namespace {

Choice choose_columns(Choice block, Bytes offset, const std::vector<Item>& items) {
  std::set<Index> indices;
  for (const Item& item : items) indices.insert(*item.index);
  Names labels;
  for (const Index i : indices) {
    labels.push_back(meaning_of(block.type).labels[i]);
    block.pieces.push_back(shifted({0, block.type.size}, offset + i * block.type.size));
  }
  if (!block.shape.empty()) block.shape = {std::ssize(labels)};
  edit_meaning(block.type).labels = std::move(labels);
  return block;
}

// `items` lie in the field at `offset`, which is `depth` levels down.
Choice choose(const ElementType& type, const Shape& shape, Bytes offset, std::size_t depth,
              const std::vector<Item>& items) {
  const auto is_all = [&](const Item& item) { return item.fields.size() == depth && !item.index; };
  if (items.empty() || std::any_of(items.begin(), items.end(), is_all)) {
    return {type, shape, {shifted({0, element_count(shape) * type.size}, offset)}};
  }
  if (type.fields.empty()) return choose_columns({type, shape}, offset, items);
  std::map<std::string, std::vector<Item>> wanted;  // with no items, whole
  for (const Item& item : items) wanted[item.fields[depth]].push_back(item);
  for (const Field& field : type.fields) {
    const Meaning& meaning = meaning_of(field.type);
    if (meaning.is_index) wanted[field.name];
    if (wanted.contains(field.name) && !meaning.mask.empty()) wanted[meaning.mask];
  }
  Choice record{{.kind = type.kind, .meaning = type.meaning}};
  for (const Field& field : type.fields) {
    if (!wanted.contains(field.name)) continue;
    const Choice part =
        choose(field.type, field.shape, offset + field.offset, depth + 1, wanted[field.name]);
    record.type.fields.push_back({field.name, record.type.size, part.type, part.shape});
    record.type.size += part.bytes();
    record.pieces.insert(record.pieces.end(), part.pieces.begin(), part.pieces.end());
  }
  return record;
}

// Rows of one record keep pieces of it, and rows of several values keep some of those.
class Selected final : public Array {
 public:
  Selected(ArrayPtr source, const Choice& choice)
      : Array(described(source->info(), choice)),
        source_(std::move(source)),
        pieces_(choice.pieces) {}

  DecodeNeed decode_need(int threads) const override { return source_->decode_need(threads); }

  void read(const Box& box, Layout layout, HostBytes to, ReadContext& context) const override {
    LADLE_ASSERT(layout == Layout::row_major);
    if (box.size() == 0) return;
    std::span<const Range> pieces = pieces_;
    Range columns{0, 1};
    if (const Bytes element = source_->type().size; type().fields.empty()) {
      pieces = pieces.subspan(box.columns.begin, box.columns.size());
      columns = {pieces.front().begin / element, pieces.back().end / element};
    }
    const Bytes stride = columns.size() * source_->type().size;
    const Bytes start = columns.begin * source_->type().size;
    std::byte* next = to.data();
    Bytes seen = 0;
    read_in_blocks(*source_, {box.rows, columns}, context, [&](ConstHostBytes block) {
      // A block is whole rows, or part of one.
      for (Bytes row = -(seen % stride); row < block.size(); row += stride) {
        for (const Range piece : pieces) {
          const Range here = intersect(shifted(piece, row - start), {0, block.size()});
          if (!here.empty()) next = std::copy_n(block.data() + here.begin, here.size(), next);
        }
      }
      seen += block.size();
    });
  }

 private:
  static ArrayInfo described(ArrayInfo info, const Choice& choice) {
    info.type = choice.type;
    info.shape.resize(1);
    info.shape.insert(info.shape.end(), choice.shape.begin(), choice.shape.end());
    info.contiguous = false;
    return info;
  }

  ArrayPtr source_;
  std::vector<Range> pieces_;
};

}  // namespace

Choice choose_items(const ElementType& type, const Shape& row_shape,
                    const std::vector<Item>& items) {
  return choose(type, row_shape, 0, 0, items);
}

ArrayPtr selected(const ArrayPtr& array, const std::vector<Item>& items) {
  const auto require_readable = [&](const Names& fields) {
    std::string prefix;
    for (const std::string& field : fields) prefix += field + "/";
    const auto problem = problem_of_fields(*array, prefix);
    if (problem) fail("{} To sort without it, list the others in `columns`.", *problem);
  };
  if (items.empty()) require_readable({});
  for (const Item& item : items) require_readable(item.fields);
  const Choice choice = choose_items(array->type(), row_shape_of(*array), items);
  const bool is_all = same_layout(choice.type, array->type()) && choice.pieces.size() == 1 &&
                      choice.pieces[0].size() == array->row_bytes();
  return is_all ? array : std::make_shared<Selected>(array, choice);
}

}  // namespace ladle::sort
