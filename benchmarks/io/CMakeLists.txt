add_executable(ladle_bench_io read.cpp)
set_target_properties(ladle_bench_io PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
target_link_libraries(ladle_bench_io PRIVATE ladle_framework HDF5::HDF5)
