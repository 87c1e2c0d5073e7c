# The libraries that Ladle stands on. scripts/setup installs them on Debian and Ubuntu.

# So that one message can name all that is missing.
set(ladle_missing "")
set(ladle_missing_packages "")
macro(ladle_lacks name debian)
  list(APPEND ladle_missing ${name})
  list(APPEND ladle_missing_packages ${debian})
endmacro()

macro(ladle_find_package debian name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    ladle_lacks(${name} ${debian})
  endif()
endmacro()

# Finds a library that ships no CMake package everywhere, as the target `name`.
macro(ladle_find debian name header library)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${library})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    ladle_lacks(lib${library} ${debian})
  endif()
  add_library(${name} INTERFACE IMPORTED)
  target_include_directories(${name} INTERFACE ${${name}_INCLUDE_DIR})
  target_link_libraries(${name} INTERFACE ${${name}_LIBRARY})
endmacro()

function(ladle_stop_if_any_is_missing)
  if(ladle_missing)
    list(JOIN ladle_missing ", " names)
    list(JOIN ladle_missing_packages " " packages)
    message(FATAL_ERROR "Ladle needs ${names}. On Debian and Ubuntu, run scripts/setup, or:\n"
                        "  apt-get install ${packages}\nFor other systems, see docs/install.md.")
  endif()
endfunction()

set(MPI_CXX_SKIP_MPICXX ON)
ladle_find_package(libopenmpi-dev MPI COMPONENTS CXX)
ladle_find_package(libhdf5-dev HDF5 1.10.5 COMPONENTS C)
ladle_find_package(libomp-dev OpenMP COMPONENTS CXX)
ladle_find_package(libc6-dev Threads)
ladle_find_package(zlib1g-dev ZLIB)
ladle_find_package(libfmt-dev fmt)
ladle_find_package(nlohmann-json3-dev nlohmann_json)
ladle_find_package(libfast-float-dev FastFloat)
ladle_find_package(libcli11-dev CLI11)
ladle_find_package(tao-pegtl-dev pegtl 3)
ladle_find(libyaml-cpp-dev yaml_cpp yaml-cpp/yaml.h yaml-cpp)
ladle_find(libdeflate-dev deflate libdeflate.h deflate)
ladle_find(libxxhash-dev xxhash xxhash.h xxhash)
ladle_find(libhwy-dev highway hwy/base.h hwy)
ladle_find(libhwy-dev vqsort hwy/contrib/sort/vqsort.h hwy_contrib)
# Debian's default is the pthread build, where that is installed too.
find_library(openblas_LIBRARY openblas PATH_SUFFIXES openblas-openmp)
ladle_find(libopenblas-openmp-dev openblas cblas.h openblas)
ladle_find(liblapacke-dev lapacke lapacke.h lapacke)
ladle_stop_if_any_is_missing()

if(HDF5_IS_PARALLEL)  # its hdf5.h includes mpi.h
  target_link_libraries(HDF5::HDF5 INTERFACE MPI::MPI_CXX)
endif()
if(fmt_VERSION VERSION_GREATER_EQUAL 12)  # whose core.h lacks fmt::format unless asked
  target_compile_definitions(ladle_options INTERFACE FMT_DEPRECATED_HEAVY_CORE)
endif()
