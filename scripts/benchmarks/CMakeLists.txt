# Built by scripts/benchmark alone, on the machine that runs it: the baseline gets that machine's best flags.
add_executable(benchmark_operator EXCLUDE_FROM_ALL
  operator.c dense_loop.c ${PROJECT_SOURCE_DIR}/tests/unit/support/quadrature.c)
set(best_flags -march=native -ffp-contract=fast)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND best_flags -mprefer-vector-width=256)
endif()
set_source_files_properties(dense_loop.c PROPERTIES COMPILE_OPTIONS "${best_flags}")
target_include_directories(benchmark_operator PRIVATE ${PROJECT_SOURCE_DIR}/tests/unit)
target_link_libraries(benchmark_operator PRIVATE gpuopt gpuopt_settings OpenMP::OpenMP_C m)
set_target_properties(benchmark_operator PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
