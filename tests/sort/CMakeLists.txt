ladle_tests(sort ladle_sort HDF5::HDF5)
