# Every unit/test_*.c is a libcheck program: see unit/support/harness.h. Each runs on the CPU with its widest and
# its portable kernels, on the mock GPU and on CUDA, and those named test_mpi_* also on two and three ranks.
# Those named test_gpu_* leave out the CPU.
pkg_check_modules(check REQUIRED IMPORTED_TARGET check)

file(GLOB support_sources CONFIGURE_DEPENDS unit/support/*.c)
add_library(gpuopt_test_support STATIC ${support_sources})
target_include_directories(gpuopt_test_support PUBLIC unit)
target_link_libraries(gpuopt_test_support PUBLIC gpuopt_engine PkgConfig::check m)

function(gpuopt_add_unit_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77 LABELS unit)
  # The sanitizers' run leaves these out: they take the same paths as the CPU on one rank and the mock on three.
  if(name MATCHES "portable$|2ranks$|cpu.3ranks$|mpi_[a-z]*.mock$")
    set_property(TEST ${name} APPEND PROPERTY LABELS slow)
  endif()
endfunction()

file(GLOB unit_sources CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_sources})
  get_filename_component(program ${source} NAME_WE)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE gpuopt_test_support)
  string(REGEX REPLACE "^test_" "unit." name ${program})

  set(devices mock cuda)
  if(NOT program MATCHES "^test_gpu_")
    list(PREPEND devices cpu)
    gpuopt_add_unit_test(${name}.portable ${program} cpu)
    set_tests_properties(${name}.portable PROPERTIES ENVIRONMENT GPUOPT_ISA=portable)
  endif()
  foreach(device ${devices})
    gpuopt_add_unit_test(${name}.${device} ${program} ${device})
    if(program MATCHES "^test_mpi_")
      foreach(ranks 2 3)
        gpuopt_add_unit_test(${name}.${device}.${ranks}ranks
          ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS}
          $<TARGET_FILE:${program}> ${device} --mpi)
      endforeach()
    endif()
  endforeach()
endforeach()
# Over TCP this job hangs at its end without the pause of src/cli/finalize.h, which a busy machine can outlast.
gpuopt_add_unit_test(unit.mpi_files.tcp.2ranks
  ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 ${MPIEXEC_PREFLAGS} $<TARGET_FILE:test_mpi_files> cpu --mpi)
set_tests_properties(unit.mpi_files.tcp.2ranks PROPERTIES
  ENVIRONMENT UCX_TLS=posix,sysv,self,tcp RUN_SERIAL ON TIMEOUT 60)
# HDF5 leaks when a read fails, and says so at the exit. The harness still counts the engine's bytes.
get_property(tests DIRECTORY PROPERTY TESTS)
list(FILTER tests INCLUDE REGEX "^unit\\.mpi_read_errors\\.")
set_property(TEST ${tests} APPEND PROPERTY ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
list(GET GPUOPT_ISAS 0 narrowest_isa)
target_compile_definitions(test_context PRIVATE NARROWEST_ISA="${narrowest_isa}")

include(lua/tests.cmake)
include(output/tests.cmake)
include(copula/tests.cmake)
include(fuzz/tests.cmake)

# A rank that waits still polls, so a job that shares its cores with another test slows both.
get_property(tests DIRECTORY PROPERTY TESTS)
foreach(test ${tests})
  if(test MATCHES "\\.([0-9]+)ranks$")
    set_tests_properties(${test} PROPERTIES PROCESSORS ${CMAKE_MATCH_1})
  endif()
endforeach()

# A GPU serves processes in turns, so tests that share it wait at every reduction, and run ten times as long.
# They queue for it instead, except those that spend their time compiling kernels.
get_property(gpu_tests DIRECTORY PROPERTY TESTS)
list(FILTER gpu_tests INCLUDE REGEX "\\.cuda")
list(FILTER gpu_tests EXCLUDE REGEX "\\.(compiler|compiler_random|de|de_errors|de_program|mpi_evolution)\\.cuda")
set_tests_properties(${gpu_tests} PROPERTIES RESOURCE_LOCK gpu)

if(GPUOPT_INSTALL AND NOT GPUOPT_SANITIZE)
  add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/check ${PROJECT_BINARY_DIR})
  set_tests_properties(install PROPERTIES TIMEOUT 300 LABELS "slow;cpu"
    ENVIRONMENT "CMAKE=${CMAKE_COMMAND};CC=${CMAKE_C_COMPILER};MPIEXEC=${MPIEXEC_EXECUTABLE}")
endif()
