ladle_tests(scheduler ladle_scheduler nlohmann_json::nlohmann_json HDF5::HDF5)
target_compile_definitions(scheduler_tests PRIVATE LADLE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
