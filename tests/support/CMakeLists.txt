ladle_library(ladle_test_support)
target_link_libraries(ladle_test_support PUBLIC ladle_framework GTest::gtest rapidcheck)
target_link_libraries(ladle_test_support PRIVATE HDF5::HDF5)
