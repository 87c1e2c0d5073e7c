// Any bytes, as .npy, Matrix Market or CSV, are refused with an Error or read the same every way.
#include <cstdlib>
#include <string_view>

#include "framework/io/catalog.hpp"
#include "tests/fuzz/memory_file.hpp"

namespace ladle::test {
namespace {

void read_every_way(const Array& array) {
  if (array.rows() > 64 || array.row_bytes() > KiB) return;
  JobLog log;
  std::vector<std::byte> memory(array.decode_need(1).useful);
  ReadContext roomy(memory, log);
  std::vector<std::byte> whole(array.rows() * array.row_bytes());
  array.read_rows({0, array.rows()}, whole, roomy);

  std::vector<std::byte> least(array.decode_need(1).least);
  ReadContext bare(least, log);
  std::vector<std::byte> by_rows(whole.size());
  for (Index row = 0; row < array.rows(); ++row) {
    array.read({{row, row + 1}, {0, array.columns()}}, Layout::column_major,
               HostBytes(by_rows).from(row * array.row_bytes()), bare);
  }
  if (by_rows != whole) std::abort();
}

}  // namespace
}  // namespace ladle::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  using namespace ladle;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  if (text.find("\x89HDF") != std::string_view::npos) return 0;  // that parser is the library's
  if (text.starts_with("PK") || text.starts_with("MATLAB")) return 0;  // and so are these
  test::read_every_way(*Catalog().array({test::memory_file(data, size)}));
  return 0;
} catch (const ladle::Error& error) {
  const auto is_in = [](std::string_view text) { return text.find("internal error") != text.npos; };
  // A message may repeat the input, into which the fuzzer copies what it sees compared.
  if (is_in(error.what()) && !is_in({reinterpret_cast<const char*>(data), size})) throw;
  return 0;
}
