ladle_find_package(libgtest-dev GTest)
ladle_find(librapidcheck-dev rapidcheck rapidcheck.h rapidcheck)
ladle_stop_if_any_is_missing()

# The tests' own code is not what they time, and compiles twice as fast unoptimised.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)

add_subdirectory(support)

# scripts/launch must start the launcher of the MPI that was linked.
set(launch_environment "")
if(MPIEXEC_EXECUTABLE)
  set(launch_environment LADLE_MPIEXEC=${MPIEXEC_EXECUTABLE})
endif()

# Makes the program NAME_tests of the sources below this folder, and registers it:
#   NAME            every test, in one process
#   NAME.ranks_N    the suites whose names end in "OnRanks", under mpirun
#   NAME.gpu        every test again on the GPU; skipped where there is none
function(ladle_tests name)
  ladle_sources(sources)
  add_executable(${name}_tests)
  ladle_compile(${name}_tests ${sources})
  set_target_properties(${name}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name}_tests PRIVATE ladle_test_support ${ARGN})

  add_test(NAME ${name} COMMAND ${name}_tests)
  add_test(NAME ${name}.gpu COMMAND ${name}_tests --gpu)
  set_tests_properties(${name} ${name}.gpu PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
  set_tests_properties(${name} PROPERTIES LABELS alone)
  foreach(ranks RANGE 2 4)
    add_test(NAME ${name}.ranks_${ranks}
             COMMAND ${PROJECT_SOURCE_DIR}/scripts/launch ${ranks} $<TARGET_FILE:${name}_tests>
                     --gtest_filter=*OnRanks.*)
    set_tests_properties(${name}.ranks_${ranks} PROPERTIES
                         LABELS ranks_${ranks} PROCESSORS 2 TIMEOUT 900
                         ENVIRONMENT "${launch_environment}")
  endforeach()
endfunction()

file(GLOB suites RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS */CMakeLists.txt)
list(TRANSFORM suites REPLACE "/CMakeLists.txt" "")
list(REMOVE_ITEM suites support)
foreach(suite IN LISTS suites)
  add_subdirectory(${suite})
endforeach()
