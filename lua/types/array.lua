---@meta

---@alias gpuopt.Values gpuopt.Array|number[]|number[][]|number[][][]
---@alias gpuopt.Shape integer|integer[]

---@class gpuopt.ArrayOptions
---@field dtype? gpuopt.Dtype
---@field exec? gpuopt.Exec
---@field names? string[] of the columns
---@field index? string[] the labels of the rows

---@class gpuopt.RandomOptions: gpuopt.ArrayOptions
---@field seed? integer

---@class gpuopt.CompileOptions
---@field compile? boolean|"require"

---@class gpuopt.MapOptions: gpuopt.CompileOptions
---@field out? gpuopt.Array
---@field exec? gpuopt.Exec

---Anything that holds engine memory. It can be declared `<close>`.
---@class gpuopt.Object
local Object = {}

function Object:free() end

---@class gpuopt.Array: gpuopt.Object
---@field shape integer[]
---@field dtype gpuopt.Dtype
---@field device string
---@field grid? gpuopt.Grid
---@field names? string[] the labels of the columns
---@field index? string[] the labels of the rows
---@operator len: integer
---@operator unm: gpuopt.Array
---@operator add(gpuopt.Values|number): gpuopt.Array
---@operator sub(gpuopt.Values|number): gpuopt.Array
---@operator mul(gpuopt.Values|number): gpuopt.Array
---@operator div(gpuopt.Values|number): gpuopt.Array
---@operator idiv(gpuopt.Values|number): gpuopt.Array
---@operator mod(gpuopt.Values|number): gpuopt.Array
---@operator pow(gpuopt.Values|number): gpuopt.Array
local Array = {}

---@param ... integer one index for each axis, or one flat index
---@return number
function Array:get(...) end

---@param ... number the indices, then the value
function Array:set(...) end

---@return table
function Array:totable() end

---@return gpuopt.Array
function Array:copy() end

---A plain copy of a field.
---@return gpuopt.Array
function Array:gather() end

---@param policy gpuopt.Exec
---@return gpuopt.Array
function Array:to(policy) end

---@param dtype gpuopt.Dtype
---@return gpuopt.Array
function Array:astype(dtype) end

---@param shape gpuopt.Shape
---@return gpuopt.Array
function Array:reshape(shape) end

---@param column integer|string
---@return gpuopt.Array
function Array:column(column) end

---@param other gpuopt.Values
---@return number
function Array:dot(other) end

---@param ranges integer[][] {first, last} for each leading axis, or {} for a whole one
---@return gpuopt.Array
function Array:slice(ranges) end

---@param other gpuopt.Values
---@return gpuopt.Array
function Array:matmul(other) end

---A copy in ascending order, column by column.
---@return gpuopt.Array
function Array:sort() end

---@param level number|number[]|gpuopt.Array
---@return any quantile a number for a vector and one level, else an array
function Array:quantile(level) end

---The mean of the largest share `1 - level` of each column.
---@param level number|number[]|gpuopt.Array
---@return any mean a number for a vector and one level, else an array
function Array:tail_mean(level) end

---@return number
---@overload fun(self: gpuopt.Array, options: {axis: integer}): gpuopt.Array
function Array:sum() end

---@return number
---@overload fun(self: gpuopt.Array, options: {axis: integer}): gpuopt.Array
function Array:mean() end

---@return number
---@overload fun(self: gpuopt.Array, options: {axis: integer}): gpuopt.Array
function Array:min() end

---@return number
---@overload fun(self: gpuopt.Array, options: {axis: integer}): gpuopt.Array
function Array:max() end

---@return number
---@overload fun(self: gpuopt.Array, options: {axis: integer}): gpuopt.Array
function Array:norm() end
