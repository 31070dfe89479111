-- What `require "gpuopt"` returns: the functions bound in src/lua, and those written in Lua.
---@class gpuopt
local gpuopt = require "gpuopt.native"

gpuopt.comm = require "gpuopt.comm"
gpuopt.de = require "gpuopt.de"

---@class gpuopt.topopt
local topopt = gpuopt.topopt
topopt.minimize = require "gpuopt.topopt.minimize"

return gpuopt
