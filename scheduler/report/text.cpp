#include "scheduler/report/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <ostream>

namespace ladle::scheduler {
namespace {

bool continues(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

// The length of the character that `text` starts with, or 0 if a terminal must not get it.
std::size_t harmless_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const std::size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc0 || lead > 0xf4 || text.size() < length) return 0;
  unsigned code = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!continues(byte)) return 0;
    code = code << 6 | (byte & 0x3fU);
  }
  constexpr std::array<unsigned, 5> lowest{0, 0, 0xa0, 0x800, 0x10000};
  const bool invalid = code < lowest[length] || code > 0x10ffff || (code >> 11) == 0x1b;
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return invalid || reorders ? 0 : length;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t length = harmless_length(text);
    if (length == 0) shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    shown += text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

Index width_of(std::string_view text) {
  return std::ssize(text) - std::count_if(text.begin(), text.end(), continues);
}

std::string cut_to_width(std::string_view text, Index width) {
  std::size_t end = 0;
  while (end < text.size() && (continues(text[end]) || width-- > 0)) ++end;
  return std::string(text.substr(0, end));
}

std::string format_seconds(double seconds) {
  if (seconds < 0.9995) return fmt::format("{:.0f} ms", seconds * 1e3);
  if (seconds < 59.95) return fmt::format("{:.1f} s", seconds);
  if (!(seconds < 100 * 3600)) return fmt::format("{:.1f} days", seconds / (24 * 3600));
  const Index whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string per_second(double bytes) {
  return format_size(static_cast<Bytes>(std::min(bytes, 0x1p62))) + "/s";
}

std::string count_of(Index count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string short_path(const std::string& path) {
  std::error_code error;
  const std::string folder = std::filesystem::current_path(error).string() + "/";
  return !error && path.starts_with(folder) ? path.substr(folder.size()) : path;
}

void print_columns(const std::vector<Row>& rows, std::ostream& out, std::string_view indent) {
  std::vector<Index> widths;
  for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
    const bool heading = row + 1 == rows.rend();
    widths.resize(std::max(widths.size(), row->size()));
    for (std::size_t i = 0; i < row->size(); ++i) {
      if (heading && widths[i] == 0) continue;
      widths[i] = std::max(widths[i], width_of(printable((*row)[i])));
    }
  }
  for (const Row& row : rows) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string cell = printable(row[i]);
      line += cell + std::string(widths[i] - width_of(cell) + 2, ' ');
    }
    out << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
  }
}

}  // namespace ladle::scheduler
