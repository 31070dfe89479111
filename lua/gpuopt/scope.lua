-- Frees engine objects when a block ends, however it ends: `local scope <close> = Scope.new()`.

---@class gpuopt.Scope
---@field owned table<any, true>
local Scope = {}
Scope.__index = Scope

---@return gpuopt.Scope
function Scope.new() return setmetatable({owned = {}}, Scope) end

---@generic T
---@param object T
---@return T
function Scope:own(object)
  self.owned[object] = true
  return object
end

---Lets an object outlive the scope.
---@generic T
---@param object T
---@return T
function Scope:give_away(object)
  self.owned[object] = nil
  return object
end

function Scope:__close()
  for object in pairs(self.owned) do object:free() end
end

return Scope
