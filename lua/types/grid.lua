---@meta

---@class gpuopt.GridOptions
---@field cells integer[] two or three
---@field size? number[] `cells` by default
---@field origin? number[]
---@field dtype? gpuopt.Dtype "f32" by default
---@field exec? gpuopt.Exec
---@field comm? "world"|"self"

---@alias gpuopt.FieldSource number|gpuopt.Values|fun(x: number, y: number, z: number): number|boolean
---@alias gpuopt.Box {x?: number|number[], y?: number|number[], z?: number|number[]}
---@alias gpuopt.Sphere {sphere: {center: number[], radius: number}}
---@alias gpuopt.Cylinder {cylinder: {from: number[], to: number[], radius: number}}
---@alias gpuopt.Solid gpuopt.Box|gpuopt.Sphere|gpuopt.Cylinder
---@alias gpuopt.Region gpuopt.Solid|gpuopt.Array|fun(x: number, y: number, z: number): boolean

---@class gpuopt.Grid: gpuopt.Object
---@field cells integer[]
---@field size number[]
---@field origin number[]
---@field spacing number[]
---@field dtype gpuopt.Dtype
---@field device string
---@field comm "world"|"self"
local Grid = {}

---A field over the cells.
---@param source? gpuopt.FieldSource zeros by default
---@param options? gpuopt.CompileOptions
---@return gpuopt.Array
function Grid:field(source, options) end

---A field over the cells: 1 where the centre is inside the surface, else 0.
---@param surface gpuopt.Surface
---@return gpuopt.Array
function Grid:voxelize(surface) end

---A field of shape nodes x components.
---@param components? integer the grid's dimension by default
---@param source? gpuopt.FieldSource
---@param options? gpuopt.CompileOptions
---@return gpuopt.Array
function Grid:node_field(components, source, options) end
