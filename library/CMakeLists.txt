# libladle: the whole program behind the one function of include/ladle/ladle.hpp.
add_library(ladle_shared SHARED ladle.cpp)
add_library(ladle::ladle ALIAS ladle_shared)
target_include_directories(ladle_shared PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(ladle_shared PUBLIC MPI::MPI_CXX PRIVATE ladle_scheduler)
target_link_options(ladle_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--gc-sections)
set_target_properties(ladle_shared PROPERTIES
  OUTPUT_NAME ladle EXPORT_NAME ladle VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
