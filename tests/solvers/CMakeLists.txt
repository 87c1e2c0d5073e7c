ladle_tests(solvers ladle_solvers)
target_compile_definitions(solvers_tests PRIVATE LADLE_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
# The oracle multiplies whole matrices.
set_source_files_properties(dense.cpp PROPERTIES COMPILE_OPTIONS -O2)
