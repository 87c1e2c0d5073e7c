#include "sort/join/device_table.hpp"

namespace ladle::sort {

DeviceTable::DeviceTable(const LookupPlan& plan, const LookupBuffers& buffers, Device& device,
                         Staging& staging)
    : buffers_(buffers),
      staging_(staging),
      table_(buffers.hash_table(plan)),
      kernels_(make_row_kernels(device)),
      stream_(device.make_stream()) {
  stream_->zero(buffers.counts.bytes());
  stream_->zero(buffers.claims.bytes());
}

void DeviceTable::clear(Index partition) {
  table_.partition = partition;
  stream_->zero(buffers_.records.bytes());
}

void DeviceTable::upload(DeviceSpan<Word> to, Index item_words, const Fill& fill) {
  stream_->synchronize();
  upload_rows(staging_, {0, to.size() / item_words}, item_words * size_of<Word>, to.bytes(),
              [&](Range items, HostBytes piece) { fill(items, piece.as<Word>()); });
}

void DeviceTable::run(const RowLoop& loop, Index items, Word* count) {
  if (items > 0) kernels_->run(*stream_, loop, items, count);
}

void DeviceTable::insert(Index count, const Fill& records) {
  const Index words = table_.format.words();
  upload(buffers_.batch.first(count * words), words, records);
  const Batch batch{buffers_.batch.data(), buffers_.batch_slots.data()};
  LookupCounts* const all = buffers_.counts.data();
  run(ClaimSlot{table_, batch, &all->repeated, &all->homeless}, count, &all->claimed);
  run(FillSlot{table_, batch}, count, &all->filled);
}

void DeviceTable::look_up(Index count, const Fill& keys, Index granule, const Drain& answers) {
  const RecordFormat& format = table_.format;
  const DeviceSpan<Word> asked = buffers_.batch.first(count * format.key_words);
  const DeviceSpan<Word> found = buffers_.batch.subspan(asked.size(), count * format.answer_words);
  upload(asked, format.key_words, keys);
  run(AnswerKey{table_, asked.data(), found.data()}, count, nullptr);
  stream_->synchronize();
  const Bytes width = format.answer_words * size_of<Word>;
  staging_.download(found.bytes(), granule * width, [&](Bytes offset, ConstHostBytes piece) {
    answers({offset / width, (offset + piece.size()) / width}, piece.as<Word>());
  });
}

void DeviceTable::link(Range rows, const Fill& sealed_keys, DeviceSpan<Word> links) {
  const Index words = table_.format.key_words + 1;
  upload(buffers_.batch.first(rows.size() * words), words, sealed_keys);
  LookupCounts* const all = buffers_.counts.data();
  run(LinkRow{table_, buffers_.batch.data(), rows.begin, links.data(), &all->first_unlinked,
              &all->unsealed},
      rows.size(), &all->unlinked);
}

void DeviceTable::audit() {
  run(AuditSlot{table_}, table_.slots, &buffers_.counts.data()->audited);
}

LookupCounts DeviceTable::counts() {
  stream_->synchronize();
  return staging_.download_value(buffers_.counts);
}

}  // namespace ladle::sort
