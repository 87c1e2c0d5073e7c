#pragma once

#include <nlohmann/json.hpp>

namespace ladle::python {

using Json = nlohmann::json;

inline std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace ladle::python
