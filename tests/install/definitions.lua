-- Checks that the definitions, the files in `arg`, name every function of the module and no internals.
local text = ""
for _, path in ipairs(arg) do
  local file <close> = assert(io.open(path))
  text = text .. file:read "a"
end
assert(text:find "---@meta gpuopt\n" and not text:find "gpuopt%.internal")

local function check(functions)
  for name, value in pairs(functions) do
    if type(value) == "table" then
      check(value)
    elseif type(value) == "function" then
      local defined = text:find("\nfunction [%w_.]+[.:]" .. name .. "%(")
      assert(defined or text:find("@field " .. name .. " fun%("), name .. " has no definition")
    end
  end
end
check(require "gpuopt")
