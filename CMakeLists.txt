cmake_minimum_required(VERSION 3.22)
file(STRINGS src/include/gpuopt/core.h version_line REGEX "define GPUOPT_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(gpuopt VERSION ${version} LANGUAGES C
  DESCRIPTION "Topology optimization, differential evolution and copulas, scripted in Lua")

option(GPUOPT_CUDA "Build the CUDA backend if nvcc is found" ON)
option(GPUOPT_INSTALL "Add the rules for installing and packaging" ${PROJECT_IS_TOP_LEVEL})
option(GPUOPT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(GPUOPT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
set(GPUOPT_ISAS portable avx2 avx512 CACHE STRING "The instruction sets of the CPU kernels on x86-64")
option(GPUOPT_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
elseif(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  string(APPEND CMAKE_C_FLAGS " ${CMAKE_C_FLAGS_RELEASE}") # for gpuopt alone, not for the project around it
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)

# What every part of the project is compiled with.
add_library(gpuopt_settings INTERFACE)
target_include_directories(gpuopt_settings INTERFACE src/include)
target_compile_definitions(gpuopt_settings INTERFACE $<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
target_compile_options(gpuopt_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wstrict-prototypes;$<$<BOOL:${GPUOPT_WERROR}>:-Werror>>")
if(GPUOPT_SANITIZE)
  set(sanitize -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_options(gpuopt_settings INTERFACE "$<$<COMPILE_LANGUAGE:C>:${sanitize};-g1>")
  target_link_options(gpuopt_settings INTERFACE ${sanitize})
endif()

add_subdirectory(kernels)
add_subdirectory(src)
if(GPUOPT_INSTALL)
  include(cmake/Install.cmake)
endif()
if(GPUOPT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(scripts/benchmarks)
endif()
