#include "sort/table/names.hpp"

#include <algorithm>

#include "framework/core/error.hpp"
#include "framework/core/suggestion.hpp"

namespace ladle::sort {

bool holds(const Names& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

std::string list_of(const Names& names) {
  constexpr std::size_t most = 40;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), most); ++i) {
    text += (i == 0 ? "" : ", ") + names[i];
  }
  return names.size() > most ? fmt::format("{} and {} more", text, names.size() - most) : text;
}

void fail_no_column(const std::string& where, const std::string& name, const Names& available) {
  if (available.empty()) fail("{} has no column \"{}\": it is empty.", where, name);
  fail("{} has no column \"{}\". It has: {}.{}", where, name, list_of(available),
       suggestion(name, available));
}

std::string prefix_of(const std::string& name) { return name.substr(0, name.rfind('/') + 1); }

}  // namespace ladle::sort
