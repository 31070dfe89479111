# Programs that embed an installed gpuopt:
#
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=/where/gpuopt/is && cmake --build build
cmake_minimum_required(VERSION 3.22)
project(gpuopt_examples C)

find_package(gpuopt 0.1 REQUIRED)
find_package(MPI REQUIRED COMPONENTS C) # after gpuopt, which names the MPI it was built with

add_executable(without_lua without_lua.c)
target_link_libraries(without_lua PRIVATE gpuopt::gpuopt_static)

add_executable(mpi_host mpi_host.c)
target_link_libraries(mpi_host PRIVATE gpuopt::gpuopt MPI::MPI_C)
