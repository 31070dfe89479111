# The project in which scripts/check_packages builds gpuopt.
cmake_minimum_required(VERSION 3.22)
project(host C)

include(FetchContent)
FetchContent_Declare(gpuopt GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
FetchContent_MakeAvailable(gpuopt)

add_executable(host host.c)
target_link_libraries(host PRIVATE gpuopt::gpuopt)
set_target_properties(host PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
install(TARGETS host gpuopt LIBRARY DESTINATION lib)
