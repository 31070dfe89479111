-- Until a block ends, a request to stop cancels no fit or solve: `local _ <close> = defer_cancelling()`.
local internal = require "gpuopt.internal"

local deferral = setmetatable({}, {__close = function() internal.defer_cancelling(false) end})

---@return table
return function()
  internal.defer_cancelling(true)
  return deferral
end
