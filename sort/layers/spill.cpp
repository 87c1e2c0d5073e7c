#include "sort/layers/spill.hpp"

#include <algorithm>
#include <cstring>

#include "framework/core/checksum.hpp"
#include "sort/keys/check.hpp"
#include "sort/layers/layer.hpp"

namespace ladle::sort {
namespace {

using Checksum = std::uint64_t;

constexpr Index most_files = 16;

Checksum checksum_at(Index first_row, ConstHostBytes block) {
  return checksum(block) + static_cast<Checksum>(first_row);
}

}  // namespace

StripedFile::StripedFile(Scratch& scratch, const std::string& name, Bytes size, ThreadPool& threads)
    : threads_(threads) {
  const Index count = std::min({ceil_div(size, 2 * stripe), Index{threads.size()}, most_files});
  for (Index file = 0; file < count; ++file) {
    const Bytes last = std::clamp<Bytes>(size % (count * stripe) - file * stripe, 0, stripe);
    files_.push_back(&scratch.part(fmt::format("{}{}", name, file))
                          .reserve(size / (count * stripe) * stripe + last));
  }
}

// Calls visit(file, offset in it, part of the extent), counted from the extent's start.
template <class Visit>
void StripedFile::for_each_stripe(Range extent, Visit visit) const {
  const Index count = std::ssize(files_);
  LADLE_ASSERT(count > 0);
  for (Bytes at = extent.begin; at < extent.end;) {
    const Index index = at / stripe;
    const Bytes end = std::min(extent.end, (index + 1) * stripe);
    visit(*files_[index % count], index / count * stripe + at % stripe,
          Range{at - extent.begin, end - extent.begin});
    at = end;
  }
}

void StripedFile::write(Bytes offset, ConstHostBytes bytes) const {
  for_each_stripe({offset, offset + bytes.size()}, [&](const File& file, Bytes at, Range part) {
    file.write(at, bytes.subspan(part));
  });
}

void StripedFile::read(Bytes offset, HostBytes to) const {
  for_each_stripe({offset, offset + to.size()},
                  [&](const File& file, Bytes at, Range part) { file.read(at, to.subspan(part)); });
}

void StripedFile::discard() const {
  threads_.for_each(std::ssize(files_), [&](Index file) { files_[file]->truncate(0); });
}

Spill Spill::from(Bytes offset) const {
  const Bytes inner = std::min(offset, memory_.size());
  return {memory_.from(inner), file_, file_offset_ + offset - inner};
}

void Spill::write(Bytes offset, ConstHostBytes bytes) const {
  const Spill rest = from(offset);
  const Bytes inner = std::min(bytes.size(), rest.memory_.size());
  std::copy_n(bytes.begin(), inner, rest.memory_.begin());
  if (inner == bytes.size()) return;
  LADLE_ASSERT(file_ != nullptr);
  file_->write(rest.file_offset_, bytes.from(inner));
}

void Spill::read(Bytes offset, HostBytes to) const {
  const Spill rest = from(offset);
  const Bytes inner = std::min(to.size(), rest.memory_.size());
  std::copy_n(rest.memory_.begin(), inner, to.begin());
  if (inner == to.size()) return;
  LADLE_ASSERT(file_ != nullptr);
  file_->read(rest.file_offset_, to.from(inner));
}

Bytes SpilledColumn::size_for(Index rows, Bytes row_bytes, Index block_rows) {
  return checked_add(checked_multiply(rows, row_bytes),
                     ceil_div(rows, block_rows) * size_of<Checksum>);
}

void SpilledColumn::write(Range rows, ConstHostBytes values) const {
  LADLE_ASSERT((rows.begin - rows_.begin) % block_rows_ == 0 && rows.end <= rows_.end);
  std::vector<std::byte> stored;
  const auto write_stretch = [&](Range stretch) {
    stored.clear();
    for (Index row = stretch.begin; row < stretch.end; row += block_rows_) {
      const ConstHostBytes block = values.subspan(
          (row - rows.begin) * row_bytes_, std::min(block_rows_, stretch.end - row) * row_bytes_);
      const Checksum sum = checksum_at(row, block);
      stored.insert(stored.end(), block.begin(), block.end());
      stored.insert(stored.end(), bytes_of(sum).begin(), bytes_of(sum).end());
    }
    spill_.write(offset_of(stretch.begin), stored);
  };
  for_each_stretch(rows, row_bytes_, write_stretch, block_rows_);
}

void SpilledColumn::read(Range rows, HostBytes to) const {
  LADLE_ASSERT(intersect(rows, rows_) == rows);
  const Range blocks{
      rows_.begin + round_down(rows.begin - rows_.begin, block_rows_),
      std::min(rows_.end, rows_.begin + round_up(rows.end - rows_.begin, block_rows_))};
  std::vector<std::byte> stored;
  const auto read_stretch = [&](Range stretch) {
    stored.resize(size_for(stretch.size(), row_bytes_, block_rows_));
    spill_.read(offset_of(stretch.begin), stored);
    const std::byte* next = stored.data();
    for (Index row = stretch.begin; row < stretch.end; row += block_rows_) {
      const Range held{row, std::min(row + block_rows_, stretch.end)};
      const ConstHostBytes block(next, held.size() * row_bytes_);
      const Checksum sum = checksum_at(row, block);
      if (std::memcmp(block.end(), &sum, sizeof sum) != 0) {
        fail_check("what `join` or `where` had set aside has changed");
      }
      const Range wanted = intersect(held, rows);
      std::copy_n(next + (wanted.begin - row) * row_bytes_, wanted.size() * row_bytes_,
                  to.begin() + (wanted.begin - rows.begin) * row_bytes_);
      next = block.end() + sizeof sum;
    }
  };
  for_each_stretch(blocks, row_bytes_, read_stretch, block_rows_);
}

}  // namespace ladle::sort
