---@meta gpuopt.native
-- The functions that src/lua binds. The other files here describe their objects and options.

---@alias gpuopt.Dtype "f32"|"f64"
---@alias gpuopt.Exec "auto"|"cpu"|"cuda"|"metal"|string

---@class gpuopt.Error
---@field kind "invalid"|"unavailable"|"unsupported"|"device"|"memory"|"io"|"numerical"|"cancelled"
---@field message string
---@field traceback string

---@class gpuopt.Device
---@field name string "cpu" or "cuda:N"
---@field description string
---@field memory_total integer bytes
---@field memory_available integer

---@class gpuopt
---@field version string
---@field rank integer counts from 0
---@field ranks integer
---@field io gpuopt.io
local gpuopt = {}

---@return gpuopt.Device[]
function gpuopt.devices() end

---Sets the default for `exec`.
---@param policy gpuopt.Exec
function gpuopt.set_exec(policy) end

---Bytes on this rank, host and device together.
---@return {used: integer, peak: integer}
function gpuopt.memory() end

---Wall seconds, after waiting for the device.
---@return number
function gpuopt.clock() end

---Collective. True after SIGINT, SIGTERM or SIGUSR1 on any rank.
---@return boolean
function gpuopt.stop_requested() end

---@param values gpuopt.Values
---@param options? gpuopt.ArrayOptions
---@return gpuopt.Array
function gpuopt.array(values, options) end

---@param shape gpuopt.Shape
---@param options? gpuopt.ArrayOptions
---@return gpuopt.Array
function gpuopt.zeros(shape, options) end

---@param shape gpuopt.Shape
---@param value number
---@param options? gpuopt.ArrayOptions
---@return gpuopt.Array
function gpuopt.full(shape, value, options) end

---Uniform on [0, 1).
---@param shape gpuopt.Shape
---@param options? gpuopt.RandomOptions
---@return gpuopt.Array
function gpuopt.random(shape, options) end

---Applies a function element by element.
---@param f fun(...: number): number|boolean
---@param ... gpuopt.Values|gpuopt.MapOptions arrays, and last the options
---@return gpuopt.Array
function gpuopt.map(f, ...) end

---@param options gpuopt.GridOptions
---@return gpuopt.Grid
function gpuopt.grid(options) end

---A general mesh, which stands wherever a grid does.
---@param options gpuopt.MeshOptions
---@return gpuopt.Grid
function gpuopt.mesh(options) end

---@param stencil gpuopt.Stencil
---@param options? {kind?: "geometric"|"algebraic"} by default, the first for voxels and the second for a mesh
---@return gpuopt.Preconditioner
function gpuopt.multigrid(stencil, options) end

---@param stencil gpuopt.Stencil
---@param rhs gpuopt.Values
---@param options? gpuopt.CgOptions
---@return gpuopt.Array u
---@return gpuopt.SolveInfo info
function gpuopt.cg(stencil, rhs, options) end

---@param grid gpuopt.Grid
---@param options {radius: number, kind?: "cone"|"gaussian"}
---@return gpuopt.Filter
function gpuopt.filter(grid, options) end

---@param options gpuopt.OcOptions
---@return gpuopt.Oc
function gpuopt.oc(options) end

---@class gpuopt.topopt
gpuopt.topopt = {}

---@param options gpuopt.ProblemOptions
---@return gpuopt.Problem
function gpuopt.topopt.problem(options) end

return gpuopt
