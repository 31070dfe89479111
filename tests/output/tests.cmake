# Output files. NAME.lua writes them and check_NAME.py reads them back with VTK, h5py or NumPy, which
# `scripts/setup test` puts in .tools/venv. Failing disks, devices and allocations are in unit/test_mpi_output.c.
set(output_tests_dir ${CMAKE_CURRENT_LIST_DIR})

foreach(name data fields meshes pictures)
  foreach(device cpu cuda)
    foreach(ranks 1 3)
      set(test output.${name}.${device})
      set(launcher "")
      if(ranks GREATER 1)
        string(APPEND test .${ranks}ranks)
        set(launcher ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks})
      endif()
      add_test(NAME ${test}
        COMMAND ${output_tests_dir}/python ${output_tests_dir}/check_${name}.py ${ranks} ${launcher}
          $<TARGET_FILE:gpuopt_program> run ${PROJECT_SOURCE_DIR}/tests/lua/run.lua ${device}
          ${output_tests_dir}/${name}.lua)
      set_tests_properties(${test} PROPERTIES
        TIMEOUT 300 SKIP_RETURN_CODE 77 PROCESSORS 2 LABELS "output;${device}")
    endforeach()
  endforeach()
endforeach()

gpuopt_add_lua_test(output.refusals "cpu:1,3" ${output_tests_dir}/test_refusals.lua)
