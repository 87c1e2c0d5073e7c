#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace ladle::scheduler {

using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8 become U+FFFD. A negative `indent` gives one line.
inline std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace ladle::scheduler
