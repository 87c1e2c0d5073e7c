#pragma once

#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "framework/core/size.hpp"

namespace ladle::scheduler {

// `text` as one inert line: control characters and bytes that are not UTF-8 become \xNN.
std::string printable(std::string_view text);

// The characters in UTF-8 text.
Index width_of(std::string_view text);
std::string cut_to_width(std::string_view text, Index width);

std::string format_seconds(double seconds);  // "12 ms", "3.4 s", "5 min 10 s", "2 h 05 min"
std::string per_second(double bytes);        // "1.5 GiB/s"
std::string count_of(Index count, const char* noun);  // "1 rank", "4 ranks"
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// A path, without the working folder in front.
std::string short_path(const std::string& path);

// Prints rows in aligned columns, each cell made printable. A column that is empty below its
// heading is left out.
using Row = std::vector<std::string>;
void print_columns(const std::vector<Row>& rows, std::ostream& out, std::string_view indent = "");

}  // namespace ladle::scheduler
