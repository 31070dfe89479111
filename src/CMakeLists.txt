# The engine, the libraries, the Lua module and the program.
file(GLOB engine_sources CONFIGURE_DEPENDS
  core/*.c expr/*.c grid/*.c solver/*.c io/*.c topopt/*.c de/*.c copula/*.c)

# The engine with its internals in view, which the unit tests link too.
get_property(kernel_objects GLOBAL PROPERTY GPUOPT_KERNEL_OBJECTS)
gpuopt_embed(gpuopt_jit_headers ${PROJECT_SOURCE_DIR}/kernels jit/* common/evolution_data.h common/philox.h)
add_library(gpuopt_engine STATIC ${engine_sources} gpuopt_jit_headers.c ${kernel_objects})
target_include_directories(gpuopt_engine PUBLIC . ../kernels)
target_link_libraries(gpuopt_engine
  PUBLIC gpuopt_settings MPI::MPI_C HDF5::HDF5 PNG::PNG ZLIB::ZLIB PkgConfig::jansson
  PRIVATE gpuopt_backends)

# The Lua binding, with the modules under lua/ compiled in. Beside the public headers it uses core/ and expr/.
gpuopt_embed(embedded_modules ${PROJECT_SOURCE_DIR}/lua/gpuopt *.lua)
file(GLOB binding_sources CONFIGURE_DEPENDS lua/*.c lua/compiler/*.c)
add_library(gpuopt_binding OBJECT ${binding_sources} embedded_modules.c)
target_include_directories(gpuopt_binding SYSTEM PUBLIC ${LUA_INCLUDE_DIR})
target_include_directories(gpuopt_binding PRIVATE . ../kernels)
target_link_libraries(gpuopt_binding PUBLIC gpuopt_settings)

# The library. Before version 1, each minor version has a binary interface of its own.
add_library(gpuopt SHARED)
target_link_libraries(gpuopt PRIVATE ${LUA_LIBRARIES})
set_target_properties(gpuopt PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# The module takes Lua from the interpreter that loads it. It stays loaded after lua_close, since OpenMP's threads
# and its handler for the process's exit outlive the state.
add_library(gpuopt_module MODULE module/launcher.c cli/job.c)
target_include_directories(gpuopt_module PRIVATE .)
target_link_options(gpuopt_module PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic)
set_target_properties(gpuopt_module PROPERTIES PREFIX "" OUTPUT_NAME gpuopt)

foreach(target gpuopt gpuopt_module)
  target_link_libraries(${target} PRIVATE gpuopt_binding -Wl,--whole-archive gpuopt_engine -Wl,--no-whole-archive)
  target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${target} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endforeach()

# An archive ignores visibility. So the static library is linked into one object first, in which all but the public
# names become local. Section groups are dissolved, or a host's copy of one would displace ours.
add_custom_command(OUTPUT gpuopt.o
  COMMAND ${CMAKE_LINKER} -r --force-group-allocation -o gpuopt.o
          $<TARGET_OBJECTS:gpuopt_binding> --whole-archive $<TARGET_FILE:gpuopt_engine>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden --wildcard
          --keep-global-symbol=gpuopt_* --keep-global-symbol=luaopen_gpuopt gpuopt.o
  DEPENDS gpuopt_binding $<TARGET_OBJECTS:gpuopt_binding> gpuopt_engine
  COMMENT "Linking the static library's object" COMMAND_EXPAND_LISTS VERBATIM)
add_library(gpuopt_static STATIC ${CMAKE_CURRENT_BINARY_DIR}/gpuopt.o)
target_link_libraries(gpuopt_static INTERFACE ${GPUOPT_SYSTEM_LIBRARIES})
set_target_properties(gpuopt_static PROPERTIES
  OUTPUT_NAME gpuopt LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

foreach(target gpuopt gpuopt_static)
  add_library(gpuopt::${target} ALIAS ${target})
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
endforeach()

# The program holds the library's code itself, so it can be copied anywhere.
file(GLOB program_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(gpuopt_program ${program_sources})
target_link_libraries(gpuopt_program PRIVATE gpuopt_binding $<LINK_ONLY:gpuopt_engine> MPI::MPI_C ${LUA_LIBRARIES})
set_target_properties(gpuopt_program PROPERTIES OUTPUT_NAME gpuopt RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
find_library(LIBEDIT_LIBRARY edit)
find_path(LIBEDIT_INCLUDE_DIR editline/readline.h)
if(LIBEDIT_LIBRARY AND LIBEDIT_INCLUDE_DIR)
  target_compile_definitions(gpuopt_program PRIVATE GPUOPT_WITH_LIBEDIT)
  target_include_directories(gpuopt_program SYSTEM PRIVATE ${LIBEDIT_INCLUDE_DIR})
  target_link_libraries(gpuopt_program PRIVATE ${LIBEDIT_LIBRARY})
endif()
