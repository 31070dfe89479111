---@meta

---@class gpuopt.GridOptions
---@field cells integer[] two or three
---@field size? number[] `cells` by default
---@field origin? number[]
---@field dtype? gpuopt.Dtype "f32" by default
---@field exec? gpuopt.Exec
---@field comm? "world"|"self"

---Either `path`, or `nodes` and `cells`.
---@class gpuopt.MeshOptions
---@field path? string a Gmsh .msh or Abaqus .inp file
---@field nodes? gpuopt.Values a row of 2 or 3 coordinates for each node
---@field cells? gpuopt.Values a row of node numbers for each cell; a simplex among boxes ends with zeros
---@field sets? table<string, {nodes?: gpuopt.Values, cells?: gpuopt.Values}>
---@field dtype? gpuopt.Dtype "f32" by default
---@field exec? gpuopt.Exec
---@field comm? "world"|"self"

---@alias gpuopt.FieldSource number|gpuopt.Values|fun(x: number, y: number, z: number): number|boolean
---@alias gpuopt.Box {x?: number|number[], y?: number|number[], z?: number|number[]}
---@alias gpuopt.Sphere {sphere: {center: number[], radius: number}}
---@alias gpuopt.Cylinder {cylinder: {from: number[], to: number[], radius: number}}
---@alias gpuopt.Solid gpuopt.Box|gpuopt.Sphere|gpuopt.Cylinder
---@alias gpuopt.SetName string of one of a mesh's sets
---@alias gpuopt.Region gpuopt.Solid|gpuopt.SetName|gpuopt.Array|fun(x: number, y: number, z: number): boolean

---@class gpuopt.Grid: gpuopt.Object
---@field cells integer[] along each axis; a mesh has one entry
---@field size number[]
---@field origin number[]
---@field spacing number[]
---@field dtype gpuopt.Dtype
---@field device string
---@field comm "world"|"self"
---@field volume number in 2D, the area
---@field nodes? gpuopt.Array a mesh's coordinates, a row for each node
---@field elements? gpuopt.Array a mesh's node numbers, a row for each cell
---@field sets? string[] the names of a mesh's sets
local Grid = {}

---A field over the cells, with each one's share of the whole volume.
---@return gpuopt.Array
function Grid:shares() end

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
