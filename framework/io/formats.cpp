#include "framework/io/formats.hpp"

#include <algorithm>
#include <array>

#include "framework/io/inflater.hpp"
#include "framework/io/text.hpp"

namespace ladle {
namespace {

using namespace std::string_view_literals;

constexpr Bytes head_bytes = 512;

std::string read_head(const File& file, Range extent, Inflater::Format format) {
  std::string head(head_bytes, '\0');
  head.resize(Inflater(file, extent, format).read(HostSpan<char>(head.data(), head_bytes).bytes()));
  return head;
}

// The signature follows a user block, whose size is a power of two.
bool is_hdf5(const File& file, Bytes size) {
  constexpr auto signature = "\x89HDF\r\n\x1a\n"sv;
  std::array<char, signature.size()> found{};
  for (Bytes at = 0; at + std::ssize(found) <= size; at = std::max<Bytes>(512, 2 * at)) {
    file.read(at, bytes_of(found));
    if (std::string_view(found.data(), found.size()) == signature) return true;
  }
  return false;
}

bool is_matrix_market(std::string_view head) {
  return lower_case(head.substr(0, head.find('%') + 20)).find("%matrixmarket") != std::string::npos;
}

bool is_text(std::string_view head) {
  return std::none_of(head.begin(), head.end(), [](unsigned char c) { return c < '\t'; });
}

[[noreturn]] void refuse_format(const Path& file, std::string_view head) {
  const std::string name = file.string();
  if (head.empty()) fail("{} is empty. Copy or write it again.", name);
  if (head.starts_with("MATLAB 7.3")) fail("{} is truncated. Copy or write it again.", name);
  if (head.starts_with("MATLAB")) {
    fail(
        "{0} is an old MAT file, which is not HDF5. Convert it in MATLAB: "
        "s = load('{0}'); save('new.mat', '-struct', 's', '-v7.3')",
        name);
  }
  if (head.starts_with("CDF")) {
    fail("{0} is classic netCDF, which is not HDF5. Convert it: nccopy -k nc4 '{0}' new.nc", name);
  }
  if (head.starts_with("PK\x03\x04")) {
    fail("{0} is a zip archive, as .npz files are. Take the arrays out: unzip '{0}'", name);
  }
  if (head.starts_with("\x1f\x8b")) {
    fail("{0} is gzipped, and is not Matrix Market. Unpack it: gunzip -k '{0}'", name);
  }
  if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) {
    fail(
        "{0} is UTF-16 text. If it is Matrix Market, convert it: "
        "iconv -f utf-16 -t utf-8 '{0}' > new.mtx",
        name);
  }
  if (head.starts_with("version https://git-lfs")) {
    fail("{} only points to a file in Git LFS. Fetch that: git lfs pull", name);
  }
  if (is_text(head)) {
    fail(
        "{0} is text, but Ladle reads HDF5, .npy, Matrix Market (which starts with %%MatrixMarket)"
        " and raw binary. Convert CSV with: python3 -c \"import numpy as np; np.save('new.npy', "
        "np.genfromtxt('{0}', delimiter=',', names=True, dtype=None, encoding='bytes'))\"",
        name);
  }
  fail("{} is not HDF5, .npy or Matrix Market. If it is raw binary, give its `dtype`.", name);
}

Entry entry_of(const FoundArray& found, const Source& source, const char* format) {
  const std::string& name = found.info.where;
  if (!source.path.empty() && source.path != "/") {
    fail("{} is {}, not HDF5, so it holds no {}. Leave that out.", name, format, source.path);
  }
  return {.kind = Entry::Kind::array, .where = name, .array = make_array(found, source)};
}

// For formats that record their own layout.
Entry described_entry(const FoundArray& found, const Source& source, const char* format) {
  const Layout own = found.reversed ? Layout::column_major : Layout::row_major;
  if (source.layout.value_or(own) != own) {
    fail("{} is {}, and records another layout. Leave out `layout`.", found.info.where, format);
  }
  return entry_of(found, source, format);
}

}  // namespace

Entry open_entry(const Path& path, const Source& source) {
  const InputFile input(path);
  if (!source.dtype.empty()) return entry_of(open_raw(input, source), source, "read as raw binary");
  if (source.shape || source.offset != 0) {
    fail("{}: `shape` and `offset` are for raw binary. Give `dtype` too, or leave them out.",
         path.string());
  }
  const File file = input.open();
  const Range all{0, input.size()};
  const std::string head = read_head(file, all, Inflater::Format::plain);
  if (head.starts_with("\x93NUMPY")) return described_entry(open_npy(input), source, "a .npy file");
  if (is_hdf5(file, input.size())) return open_hdf5(input, source, head.starts_with("MATLAB 7.3"));
  const bool gzipped = head.starts_with("\x1f\x8b");
  if (is_matrix_market(gzipped ? read_head(file, all, Inflater::Format::gzip) : head)) {
    return described_entry(open_matrix_market(input, gzipped), source, "Matrix Market");
  }
  refuse_format(path, head);
}

}  // namespace ladle
