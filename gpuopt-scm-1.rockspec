rockspec_format = "3.0"
package = "gpuopt"
version = "scm-1"
-- `luarocks make` builds the checkout it is run in. For `luarocks build`, give the address of your repository.
source = {url = "git+file:///usr/src/gpuopt"}
description = {
  summary = "Topology optimization, differential evolution and copulas, scripted in Lua",
  license = "MIT",
}
supported_platforms = {"linux"}
dependencies = {"lua >= 5.4, < 5.5"}
build = {
  type = "command",
  build_command = "cmake -S . -B build.luarocks -DGPUOPT_TESTS=OFF -DLUA_INCLUDE_DIR='$(LUA_INCDIR)'"
    .. " && cmake --build build.luarocks --parallel `nproc` --target gpuopt_module gpuopt_program",
  install = {lib = {gpuopt = "build.luarocks/gpuopt.so"}, bin = {gpuopt = "build.luarocks/gpuopt"}},
}
