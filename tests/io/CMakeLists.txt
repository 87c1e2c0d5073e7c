ladle_tests(io HDF5::HDF5 ZLIB::ZLIB)
