# Copula files. The JSON files here are of version 1 of each format, and every later release must open them.
foreach(program test_copula_files test_multivariate)
  target_compile_definitions(${program} PRIVATE GPUOPT_COPULA_FILES="${CMAKE_CURRENT_LIST_DIR}")
endforeach()

# Models pass to and from pyvinecopulib, where that is installed.
add_test(NAME copula.pyvinecopulib
  COMMAND ${PROJECT_SOURCE_DIR}/tests/output/python ${CMAKE_CURRENT_LIST_DIR}/check_pyvinecopulib.py
    $<TARGET_FILE:gpuopt_program>)
set_tests_properties(copula.pyvinecopulib PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77 LABELS "output;cpu")
