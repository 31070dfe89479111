# The backends. Every kernel source is compiled once for each precision and target: see common/real.h.
file(GLOB common_sources CONFIGURE_DEPENDS common/*.c)
file(GLOB copula_sources CONFIGURE_DEPENDS copula/*.c)
file(GLOB amg_sources CONFIGURE_DEPENDS amg/*.c)
file(GLOB cpu_sources CONFIGURE_DEPENDS cpu/*.c)
file(GLOB cpu_f64_sources CONFIGURE_DEPENDS cpu/f64/*.c)
file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.cu)
list(FILTER cpu_sources EXCLUDE REGEX "/(backend|system)[a-z_]*\\.c$")
file(GLOB cpu_backend_sources CONFIGURE_DEPENDS cpu/backend*.c cpu/system*.c)

add_library(gpuopt_backends OBJECT ${cpu_backend_sources})
target_include_directories(gpuopt_backends PUBLIC .)
target_link_libraries(gpuopt_backends PRIVATE gpuopt_settings PUBLIC OpenMP::OpenMP_C m)

list(APPEND cpu_f64_sources ${copula_sources} ${amg_sources})

function(gpuopt_add_variants target backend sources options)
  foreach(bits 32 64)
    set(name gpuopt_kernels_${target}_f${bits})
    add_library(${name} OBJECT ${sources})
    if(bits EQUAL 64)
      target_sources(${name} PRIVATE ${${backend}_f64_sources})
    endif()
    target_include_directories(${name} PRIVATE . ${backend})
    target_compile_definitions(${name} PRIVATE GPUOPT_BITS=${bits} GPUOPT_SUFFIX=${target}_f${bits})
    target_compile_options(${name} PRIVATE ${options})
    target_link_libraries(${name} PRIVATE gpuopt_settings OpenMP::OpenMP_C)
    set_target_properties(${name} PROPERTIES CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden)
    set_property(GLOBAL APPEND PROPERTY GPUOPT_KERNEL_OBJECTS $<TARGET_OBJECTS:${name}>)
  endforeach()
endfunction()

# These flags let loops with square roots and selections vectorise, and keep NaN and the order of sums.
set(cpu_options -fno-math-errno -fno-trapping-math -ffp-contract=fast)
# A program's products and sums are rounded one by one, as Lua's are.
set_source_files_properties(cpu/f64/interpreter.c PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
# GCC copies structs of vectors in halves unless told otherwise, which stalls the loads that follow.
include(CheckCCompilerFlag)
check_c_compiler_flag("-mmove-max=512 -mstore-max=512" GPUOPT_HAS_MOVE_MAX)
if(GPUOPT_HAS_MOVE_MAX)
  set_source_files_properties(${copula_sources} PROPERTIES COMPILE_OPTIONS "-mmove-max=512;-mstore-max=512")
endif()
gpuopt_add_variants(portable cpu "${common_sources};${cpu_sources}" "${cpu_options}")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND cpu_options -mavx2 -mfma)
  gpuopt_add_variants(avx2 cpu "${common_sources};${cpu_sources}" "${cpu_options}")
  list(APPEND cpu_options -mavx512f -mavx512dq -mavx512vl -mavx512bw)
  gpuopt_add_variants(avx512 cpu "${common_sources};${cpu_sources}" "${cpu_options}")
endif()

if(GPUOPT_WITH_CUDA)
  # nvcc takes the shared C sources through wrappers, which this adds to the list named `wrappers`.
  macro(gpuopt_wrap_for_cuda folder wrappers)
    foreach(source ${${folder}_sources})
      get_filename_component(name ${source} NAME_WE)
      file(CONFIGURE OUTPUT ${folder}_${name}.cu CONTENT "#include \"${source}\"\n")
      list(APPEND ${wrappers} ${CMAKE_CURRENT_BINARY_DIR}/${folder}_${name}.cu)
    endforeach()
  endmacro()
  gpuopt_wrap_for_cuda(common cuda_sources)
  gpuopt_wrap_for_cuda(copula cuda_f64_sources)
  gpuopt_wrap_for_cuda(amg cuda_f64_sources)
  # The static library could not hide the "unique" symbols that GCC makes of static variables in templates.
  gpuopt_add_variants(cuda cuda "${cuda_sources}" "-lineinfo;$<$<CXX_COMPILER_ID:GNU>:-Xcompiler=-fno-gnu-unique>")
  file(GLOB cuda_backend_sources CONFIGURE_DEPENDS cuda/*.c)
  target_sources(gpuopt_backends PRIVATE ${cuda_backend_sources})
  target_compile_definitions(gpuopt_backends INTERFACE GPUOPT_WITH_CUDA)
  set_source_files_properties(cuda/nvrtc.c
    PROPERTIES COMPILE_DEFINITIONS
    "GPUOPT_CUDA_MAJOR=${CUDAToolkit_VERSION_MAJOR};GPUOPT_CUDA_LIBRARY_DIR=\"${CUDAToolkit_LIBRARY_DIR}\"")
  target_link_libraries(gpuopt_backends PUBLIC CUDA::cudart_static ${CMAKE_DL_LIBS})
endif()

