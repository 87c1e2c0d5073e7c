#include "sort/projection.hpp"

#include <algorithm>
#include <cstring>

namespace ladle::sort {
namespace {

struct Move {
  Bytes from;
  Bytes to;
  Bytes size;
};

// An array whose elements are made of parts of another's.
class Projection : public Array {
 public:
  Projection(ArrayPtr source, const ElementType& type, std::vector<Move> moves)
      : Array(retyped(source->info(), type)),
        source_(std::move(source)),
        moves_(std::move(moves)) {}

  DecodeNeed decode_need(int threads) const override { return source_->decode_need(threads); }

  void read(const Box& box, Layout layout, HostBytes to, ReadContext& context) const override {
    LADLE_ASSERT(layout == Layout::row_major);
    const Bytes source_size = source_->type().size;
    const Bytes row_bytes = std::max<Bytes>(1, box.columns.size() * source_size);
    const Index step = std::max<Index>(1, 32 * KiB / row_bytes);
    std::vector<std::byte> buffer(step * row_bytes);
    std::byte* element = to.data();
    for (Index row = box.rows.begin; row < box.rows.end; row += step) {
      const Box part{{row, std::min(row + step, box.rows.end)}, box.columns};
      source_->read(part, layout, HostBytes(buffer).first(part.size() * source_size), context);
      for (Index i = 0; i < part.size(); ++i, element += type().size) {
        for (const Move& move : moves_) {
          std::memcpy(element + move.to, &buffer[i * source_size + move.from], move.size);
        }
      }
    }
  }

 private:
  static ArrayInfo retyped(ArrayInfo info, const ElementType& type) {
    info.type = type;
    return info;
  }

  ArrayPtr source_;
  std::vector<Move> moves_;
};

}  // namespace

ArrayPtr project(const ArrayPtr& array, const std::vector<std::string>& names) {
  ElementType type{.kind = ElementType::Kind::record};
  std::vector<Move> moves;
  for (Field field : array->type().fields) {
    if (std::find(names.begin(), names.end(), field.name) == names.end()) continue;
    moves.push_back({field.offset, type.size, element_count(field.shape) * field.type.size});
    field.offset = type.size;
    type.size += moves.back().size;
    type.fields.push_back(std::move(field));
  }
  return std::make_shared<Projection>(array, type, std::move(moves));
}

}  // namespace ladle::sort
