ladle_library(ladle_framework)
target_link_libraries(ladle_framework
  PUBLIC fmt::fmt Threads::Threads OpenMP::OpenMP_CXX
  PRIVATE MPI::MPI_CXX HDF5::HDF5 ZLIB::ZLIB FastFloat::fast_float deflate xxhash yaml_cpp
          nlohmann_json::nlohmann_json)
if(LADLE_CUDA)
  target_link_libraries(ladle_framework PUBLIC CUDA::cudart_static ${CMAKE_DL_LIBS})
endif()

ladle_optional_library(LADLE_LIBZIP zip.h zip io/formats/numpy/*.cpp)
ladle_optional_library(LADLE_MATIO matio.h matio io/formats/matlab/*.cpp)
add_subdirectory(io/formats/arrow/module)
