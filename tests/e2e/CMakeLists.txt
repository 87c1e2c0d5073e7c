# Tests that drive the program as a user does. Each file is one CTest test.

function(ladle_has_test_packages result python)
  set(packages "anndata, astropy, h5py, jsonschema, mpi4py, netCDF4, pandas, pytest, scipy, tables, yaml")
  execute_process(COMMAND ${python} -c "import ${packages}"
                  RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(LADLE_PYTHON python3 VALIDATOR ladle_has_test_packages)
if(NOT LADLE_PYTHON)
  set(LADLE_PYTHON python3)  # these tests then fail, and say which package is missing
endif()

file(GLOB files RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  string(REGEX REPLACE "test_(.*)\\.py" "e2e.\\1" name ${file})
  add_test(NAME ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
           COMMAND ${LADLE_PYTHON} -B -m pytest -q -p no:cacheprovider ${file})
  set_tests_properties(${name} PROPERTIES LABELS e2e TIMEOUT 900
                       ENVIRONMENT "LADLE_BUILD=${PROJECT_BINARY_DIR};${launch_environment}"
                       ENVIRONMENT_MODIFICATION "PYTHONPATH=path_list_append:${LADLE_WHEELS}")
endforeach()
