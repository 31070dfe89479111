# The fuzz targets: see target.h. The ordinary build runs them under mutate.c, and scripts/fuzz under libFuzzer.
set(fuzz_dir ${CMAKE_CURRENT_LIST_DIR})

add_executable(test_fuzz ${fuzz_dir}/target.c ${fuzz_dir}/mutate.c)
target_compile_definitions(test_fuzz PRIVATE FUZZ_DIR="${fuzz_dir}")
target_link_libraries(test_fuzz PRIVATE gpuopt_binding gpuopt_engine ${LUA_LIBRARIES})

set(folder ${CMAKE_CURRENT_BINARY_DIR}/scratch/fuzz)
file(MAKE_DIRECTORY ${folder})
add_test(NAME fuzz.seeds WORKING_DIRECTORY ${folder}
  COMMAND gpuopt_program run --quiet ${fuzz_dir}/seeds.lua ${PROJECT_SOURCE_DIR}/tests)
set_tests_properties(fuzz.seeds PROPERTIES TIMEOUT 60 LABELS "fuzz;cpu" FIXTURES_SETUP fuzz_seeds)
set(targets csv stl npy msh inp json h5 de topopt map objective)
set(mutant_counts 400 200 200 200 200 200 60 40 8 60 30)
foreach(target mutants IN ZIP_LISTS targets mutant_counts)
  add_test(NAME fuzz.${target} WORKING_DIRECTORY ${folder}
    COMMAND test_fuzz ${target} ${mutants} seeds/${target} ${fuzz_dir}/findings/${target})
  set_tests_properties(fuzz.${target} PROPERTIES TIMEOUT 60 LABELS "fuzz;cpu" FIXTURES_REQUIRED fuzz_seeds)
endforeach()
# HDF5 leaks when it refuses a file. Its handles and the engine's bytes are still counted.
set_tests_properties(fuzz.h5 fuzz.de fuzz.topopt PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)

# With the path of clang, the target `libfuzzer` compiles src/ again, and takes the kernels as they are.
if(GPUOPT_FUZZ_CLANG)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  set(source_dir ${PROJECT_SOURCE_DIR}/src)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${source_dir}/*.c)
  list(FILTER sources EXCLUDE REGEX "/src/(cli|module)/[^/]*$")
  list(APPEND sources ${PROJECT_BINARY_DIR}/src/embedded_modules.c ${fuzz_dir}/target.c ${fuzz_dir}/libfuzzer.c)
  set(objects "")
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/instrumented)
  foreach(source ${sources})
    file(RELATIVE_PATH object ${PROJECT_SOURCE_DIR} ${source})
    string(MAKE_C_IDENTIFIER ${object} object)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/instrumented/${object}.o)
    list(APPEND objects ${object})
    set(options "")
    if(source MATCHES "/lua/compiler/")
      set(options -DGPUOPT_FUZZING)
    endif()
    add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d COMMAND_EXPAND_LISTS VERBATIM
      COMMAND ${GPUOPT_FUZZ_CLANG} -std=c11 -O1 -gline-tables-only -D_GNU_SOURCE -DFUZZ_DIR="${fuzz_dir}"
        ${sanitizers} -fsanitize=fuzzer-no-link "-I$<JOIN:$<TARGET_PROPERTY:test_fuzz,INCLUDE_DIRECTORIES>,;-I>"
        ${options} -MD -MF ${object}.d -o ${object} -c ${source})
  endforeach()
  add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/fuzzer DEPENDS ${objects} gpuopt_engine COMMAND_EXPAND_LISTS VERBATIM
    COMMAND ${GPUOPT_FUZZ_CLANG} ${sanitizers} -fsanitize=fuzzer -o ${PROJECT_BINARY_DIR}/fuzzer ${objects}
      $<TARGET_FILE:gpuopt_engine> ${GPUOPT_SYSTEM_LIBRARIES})
  add_custom_target(libfuzzer DEPENDS ${PROJECT_BINARY_DIR}/fuzzer)
endif()
