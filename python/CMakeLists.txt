# The package. It can be imported from this folder of the build, and pip installs it from here.

add_library(ladle_python MODULE)
ladle_compile(ladle_python arrays.cpp binding.cpp)
target_include_directories(ladle_python PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ladle_python PRIVATE ladle_scheduler MPI::MPI_CXX nlohmann_json::nlohmann_json)
target_link_options(ladle_python PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--gc-sections)
set_target_properties(ladle_python PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ladle INSTALL_RPATH_USE_LINK_PATH ON
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/ladle)
file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS ladle/*.py ladle/py.typed)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module}
       SYMBOLIC COPY_ON_ERROR)
endforeach()

if(SKBUILD)  # the prefix is the package's folder
  install(TARGETS ladle_python DESTINATION .)
  install(FILES ladle_command.py DESTINATION ${SKBUILD_PLATLIB_DIR})
endif()
