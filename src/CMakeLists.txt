# The engine, libgpuopt and the program.
file(GLOB engine_sources CONFIGURE_DEPENDS
  core/*.c expr/*.c grid/*.c solver/*.c io/*.c topopt/*.c de/*.c copula/*.c)

# The engine with its internals in view, which the unit tests link too.
get_property(kernel_objects GLOBAL PROPERTY GPUOPT_KERNEL_OBJECTS)
gpuopt_embed(gpuopt_jit_headers ${PROJECT_SOURCE_DIR}/kernels jit/* common/philox.h)
add_library(gpuopt_engine STATIC ${engine_sources} gpuopt_jit_headers.c ${kernel_objects})
target_include_directories(gpuopt_engine PUBLIC . ../kernels)
target_link_libraries(gpuopt_engine
  PUBLIC gpuopt_settings MPI::MPI_C HDF5::HDF5 PNG::PNG ZLIB::ZLIB PkgConfig::jansson
  PRIVATE gpuopt_backends)

# The Lua binding, with the modules under lua/ compiled in. Beside the public headers it uses only expr/.
gpuopt_embed(embedded_modules ${PROJECT_SOURCE_DIR}/lua/gpuopt *.lua)
file(GLOB binding_sources CONFIGURE_DEPENDS lua/*.c lua/compiler/*.c)
add_library(gpuopt_binding OBJECT ${binding_sources} embedded_modules.c)
target_include_directories(gpuopt_binding SYSTEM PUBLIC ${LUA_INCLUDE_DIR})
target_include_directories(gpuopt_binding PRIVATE . ../kernels)
target_link_libraries(gpuopt_binding PUBLIC gpuopt_settings ${LUA_LIBRARIES})

add_library(gpuopt SHARED)
target_include_directories(gpuopt INTERFACE include)
target_link_libraries(gpuopt PRIVATE gpuopt_binding -Wl,--whole-archive gpuopt_engine -Wl,--no-whole-archive)
target_link_options(gpuopt PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(gpuopt PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# The program holds the library's code itself, so it can be copied anywhere.
file(GLOB program_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(gpuopt_program ${program_sources})
target_link_libraries(gpuopt_program PRIVATE gpuopt_binding $<LINK_ONLY:gpuopt_engine> MPI::MPI_C)
set_target_properties(gpuopt_program PROPERTIES OUTPUT_NAME gpuopt RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
find_library(LIBEDIT_LIBRARY edit)
find_path(LIBEDIT_INCLUDE_DIR editline/readline.h)
if(LIBEDIT_LIBRARY AND LIBEDIT_INCLUDE_DIR)
  target_compile_definitions(gpuopt_program PRIVATE GPUOPT_WITH_LIBEDIT)
  target_include_directories(gpuopt_program SYSTEM PRIVATE ${LIBEDIT_INCLUDE_DIR})
  target_link_libraries(gpuopt_program PRIVATE ${LIBEDIT_LIBRARY})
endif()
