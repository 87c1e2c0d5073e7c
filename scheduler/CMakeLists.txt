ladle_sources(sources)
list(FILTER sources EXCLUDE REGEX "^cli/")
add_library(ladle_scheduler STATIC ${sources})
target_link_libraries(ladle_scheduler
  PUBLIC ladle_options ladle_framework
  PRIVATE nlohmann_json::nlohmann_json FastFloat::fast_float yaml_cpp)
