cmake_minimum_required(VERSION 3.25)
project(ladle VERSION 1.0.0 LANGUAGES C CXX
        DESCRIPTION "Sorts tables and solves dense systems of any size within a memory budget")

option(LADLE_TESTS "Build the tests" ON)
option(LADLE_BENCHMARKS "Build the benchmarks" ON)
option(LADLE_WERROR "Treat warnings as errors" OFF)
option(CMAKE_UNITY_BUILD "Compile each folder as one unit" ON)
option(LADLE_SANITIZE "Build with AddressSanitizer and UBSan; needs Clang, and LADLE_CUDA off" OFF)

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Modules.cmake)

# Each of these folders makes the library ladle_FOLDER, and defines ladle::FOLDER::job_kinds().
set(LADLE_KINDS sort solvers generate)

foreach(layer framework ${LADLE_KINDS} scheduler library python)
  add_subdirectory(${layer})
endforeach()
include(cmake/Install.cmake)

if(LADLE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(LADLE_BENCHMARKS)
  file(GLOB benchmarks CONFIGURE_DEPENDS benchmarks/*/CMakeLists.txt)
  list(TRANSFORM benchmarks REPLACE "/CMakeLists.txt$" "")
  foreach(benchmark IN LISTS benchmarks)
    add_subdirectory(${benchmark})
  endforeach()
endif()
