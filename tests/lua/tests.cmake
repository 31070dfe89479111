# The Lua tests: every test_*.lua here, and the conformance scripts. harness.lua says how to write one.
set(lua_tests_dir ${CMAKE_CURRENT_LIST_DIR})
set(conformance_dir ${PROJECT_SOURCE_DIR}/tests/conformance)

# Registers NAME.cpu, NAME.cuda.3ranks and so on, each of which runs a script, with arguments, in a folder of its
# own. `runs` lists devices with rank counts, as in "cpu:1,3 cuda:1"; the word "slow" in it keeps the test out
# of CI's sanitizer run, and "slow-split" does so on several ranks only.
function(gpuopt_add_lua_test name runs)
  separate_arguments(runs)
  set(words ${runs})
  list(REMOVE_ITEM runs slow slow-split)
  foreach(run ${runs})
    if(NOT run MATCHES "^(cpu|cuda):([0-9,]+)$")
      message(FATAL_ERROR "${name}: cannot read the run '${run}'; write it as cpu:1,3")
    endif()
    set(device ${CMAKE_MATCH_1})
    string(REPLACE "," ";" rank_counts ${CMAKE_MATCH_2})
    foreach(ranks ${rank_counts})
      set(test ${name}.${device})
      set(labels lua)
      if(slow IN_LIST words OR (slow-split IN_LIST words AND ranks GREATER 1))
        list(APPEND labels slow)
      endif()
      set(launcher "")
      if(ranks GREATER 1)
        string(APPEND test .${ranks}ranks)
        set(launcher ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks})
      endif()
      set(folder ${CMAKE_CURRENT_BINARY_DIR}/scratch/${test})
      file(MAKE_DIRECTORY ${folder})
      add_test(NAME ${test} WORKING_DIRECTORY ${folder}
        COMMAND ${launcher} $<TARGET_FILE:gpuopt_program> run --quiet ${lua_tests_dir}/run.lua ${device} ${ARGN})
      set_tests_properties(${test} PROPERTIES
        TIMEOUT 600 SKIP_RETURN_CODE 77 LABELS "${labels};${device}"
        ENVIRONMENT "GPUOPT_TEST_MPIEXEC=${MPIEXEC_EXECUTABLE};GPUOPT_TEST_SOURCE=${PROJECT_SOURCE_DIR}")
    endforeach()
  endforeach()
endfunction()

file(GLOB lua_tests CONFIGURE_DEPENDS ${lua_tests_dir}/test_*.lua)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${lua_tests})
foreach(script ${lua_tests})
  file(STRINGS ${script} runs REGEX "^-- runs: " LIMIT_COUNT 1)
  string(REPLACE "-- runs: " "" runs "${runs}")
  if(NOT runs)
    set(runs "cpu:1,3 cuda:1,3")
  endif()
  string(REGEX REPLACE ".*/test_(.*)\\.lua$" "lua.\\1" name ${script})
  gpuopt_add_lua_test(${name} "${runs}" ${script})
endforeach()

foreach(dtype f64 f32)
  gpuopt_add_lua_test(conformance.topopt.${dtype} "cpu:1,3 cuda:1,3 slow"
    ${conformance_dir}/topopt.lua ${conformance_dir}/public.json ${dtype})
endforeach()
gpuopt_add_lua_test(conformance.de "cpu:1 cuda:1 slow" ${conformance_dir}/de.lua ${conformance_dir}/de_problems.lua)
gpuopt_add_lua_test(conformance.copula "cpu:1 cuda:1" ${conformance_dir}/copula.lua ${conformance_dir}/copula)
gpuopt_add_lua_test(conformance.copula.portable "cpu:1" ${conformance_dir}/copula.lua ${conformance_dir}/copula)
set_property(TEST conformance.copula.portable.cpu APPEND PROPERTY ENVIRONMENT GPUOPT_ISA=portable)

add_executable(test_lua_host ${lua_tests_dir}/host.c)
target_include_directories(test_lua_host SYSTEM PRIVATE ${LUA_INCLUDE_DIR})
target_link_libraries(test_lua_host PRIVATE gpuopt gpuopt_settings ${LUA_LIBRARIES})
add_test(NAME lua.host COMMAND test_lua_host)
add_test(NAME lua.exports
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:gpuopt>
    -DHEADERS=${PROJECT_SOURCE_DIR}/src/include/gpuopt -P ${lua_tests_dir}/exports.cmake)
set_tests_properties(lua.host lua.exports PROPERTIES TIMEOUT 60 LABELS "lua;cpu")

# Hosts that run host_runs.lua, with the engine's internals in view.
foreach(name memory threads cycles)
  add_executable(test_host_${name} ${lua_tests_dir}/host_${name}.c)
  target_compile_definitions(test_host_${name} PRIVATE HOST_RUNS="${lua_tests_dir}/host_runs.lua")
  target_link_libraries(test_host_${name} PRIVATE gpuopt_binding gpuopt_engine)
endforeach()

function(gpuopt_add_host_test name)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/scratch/${name})
  file(MAKE_DIRECTORY ${folder})
  add_test(NAME ${name} WORKING_DIRECTORY ${folder} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS "lua;cpu")
endfunction()

set(two_ranks ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2)
gpuopt_add_host_test(host.memory test_host_memory)
gpuopt_add_host_test(host.cycles test_host_cycles 100)
gpuopt_add_host_test(host.cycles.2ranks ${two_ranks} $<TARGET_FILE:test_host_cycles> 5 --mpi)
gpuopt_add_host_test(host.threads.2ranks ${two_ranks} $<TARGET_FILE:test_host_threads> --mpi)
# The C library's count of the heap leaves out its per-thread cache only if that is off.
set_tests_properties(host.cycles PROPERTIES ENVIRONMENT GLIBC_TUNABLES=glibc.malloc.tcache_count=0)

set(locales ${CMAKE_CURRENT_BINARY_DIR}/locales)
if(NOT EXISTS ${locales}/comma/LC_NUMERIC)
  file(MAKE_DIRECTORY ${locales})
  execute_process(COMMAND localedef -i de_DE -f ISO-8859-1 ${locales}/comma OUTPUT_QUIET ERROR_QUIET)
endif()
if(EXISTS ${locales}/comma/LC_NUMERIC)
  gpuopt_add_host_test(host.threads.comma test_host_threads comma)
  set_tests_properties(host.threads.comma PROPERTIES ENVIRONMENT LOCPATH=${locales})
else()
  message(STATUS "localedef cannot make de_DE, so no test has a decimal comma")
  gpuopt_add_host_test(host.threads test_host_threads)
endif()
