#include "framework/io/array/masked.hpp"

#include <algorithm>

#include "framework/io/array/conversion.hpp"

namespace ladle {
namespace {

class UnlessMasked final : public Array {
 public:
  UnlessMasked(ArrayPtr values, ArrayPtr mask)
      : Array(values->info()), values_(std::move(values)), mask_(std::move(mask)) {}

  DecodeNeed decode_need(int threads) const override {
    const DecodeNeed ours = values_->decode_need(threads);
    const DecodeNeed theirs = mask_->decode_need(threads);
    DecodeNeed both = larger_of(ours, theirs);
    both.useful = ours.useful + theirs.useful;
    both.current = ours.current + theirs.current;
    return both;
  }

  void read(const Box& box, Layout layout, HostBytes to, ReadContext& context) const override {
    Index seen = 0;
    read_in_blocks(*mask_, box, context, [&](ConstHostBytes flags) {
      const std::byte* first = std::find_if(flags.begin(), flags.end(),
                                            [](std::byte flag) { return flag != std::byte{0}; });
      seen += first - flags.begin();
      if (first == flags.end()) return;
      fail(
          "{} has a missing value in row {} (counting from 1), by its mask {}. Fill it, or drop "
          "that row.",
          info().where, box.rows.begin + seen / box.columns.size() + 1, mask_->info().name);
    });
    values_->read(box, layout, to, context);
  }

 private:
  ArrayPtr values_;
  ArrayPtr mask_;
};

}  // namespace

ArrayPtr unless_masked(ArrayPtr values, ArrayPtr mask) {
  if (mask->shape() != values->shape() || mask->type().size != 1) {
    fail("{} is not a boolean for each value of {}, whose mask it is.", mask->info().where,
         values->info().where);
  }
  return std::make_shared<UnlessMasked>(std::move(values), std::move(mask));
}

}  // namespace ladle
