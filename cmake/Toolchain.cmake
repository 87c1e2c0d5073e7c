# Languages, flags, and the function that every Ladle target is made with.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -fno-semantic-interposition")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let several checkouts share one cache.
  set(launcher ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${launcher})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${launcher})
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Cuda.cmake)

if(LADLE_SANITIZE)  # with Clang, so that the fuzzers need no build of their own
  add_compile_options(-O0 -gline-tables-only -fsanitize=address,undefined,fuzzer-no-link
                      -fno-sanitize-recover=all -Wno-pass-failed
                      -fsanitize-coverage-allowlist=${PROJECT_SOURCE_DIR}/tests/fuzz/parsers.txt)
  add_link_options(-fsanitize=address,undefined)
endif()

add_library(ladle_options INTERFACE)
target_include_directories(ladle_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(ladle_options INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--extended-lambda;-Xcompiler=-Wall>")
# fmt 9 turns constexpr off under nvcc, and then does not compile as C++20.
target_compile_definitions(ladle_options INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:FMT_USE_CONSTEXPR=1>)
# A unit includes its sources by their whole paths, which would keep checkouts from sharing a cache.
target_compile_options(ladle_options INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=>)
if(CMAKE_UNITY_BUILD)  # GCC takes each source of a unit for a header
  target_compile_options(ladle_options INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endif()
if(LADLE_WERROR)
  target_compile_options(ladle_options INTERFACE
    $<$<COMPILE_LANGUAGE:CXX>:-Werror> $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
endif()

# Sets `result` to the sources below this folder. A build without CUDA leaves out each cuda/ folder
# but for its absent.cpp, which stands in for it; a build with CUDA leaves out that one file.
# A module/ folder is built apart.
function(ladle_sources result)
  file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cpp *.cu)
  list(FILTER sources EXCLUDE REGEX "(^|/)module/")
  set(stand_ins ${sources})
  list(FILTER stand_ins INCLUDE REGEX "(^|/)cuda/absent\\.cpp$")
  if(LADLE_CUDA)
    list(REMOVE_ITEM sources "" ${stand_ins})
  else()
    list(FILTER sources EXCLUDE REGEX "(^|/)cuda/")
    list(APPEND sources ${stand_ins})
  endif()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Adds the sources to the target, each folder's as one unit: most of a source's time goes to the
# headers and templates that it shares with its neighbours. Kernels compile alone.
function(ladle_compile target)
  target_sources(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP
                        UNITY_BUILD_CODE_AFTER_INCLUDE "#undef LADLE_INSTANTIATE")
  foreach(source IN LISTS ARGN)
    get_filename_component(folder ${target}/${source} DIRECTORY)
    if(NOT folder MATCHES "/(cpu|cuda)$")
      string(MAKE_C_IDENTIFIER ${folder} unit)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
    elseif(LADLE_SANITIZE)  # unoptimised kernels would take the tests too long
      set_property(SOURCE ${source} APPEND PROPERTY COMPILE_OPTIONS -O1)
    endif()
  endforeach()
endfunction()

# A static library of the sources below this folder.
function(ladle_library name)
  ladle_sources(sources)
  add_library(${name} STATIC)
  ladle_compile(${name} ${sources})
  target_link_libraries(${name} PUBLIC ladle_options)
endfunction()
