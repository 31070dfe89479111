---@meta

---@class gpuopt.io
local files = {}

---@class gpuopt.io.CsvOptions
---@field columns? (string|integer)[] names or numbers, in the order wanted
---@field index? string|integer|false the column of row labels
---@field missing? "error"|"nan"|"drop"
---@field na? string[] more words for a missing value
---@field separator? string
---@field decimal? "."|","
---@field header? boolean
---@field skip? integer lines above the table
---@field subheaders? integer rows below the header
---@field rows? integer the most to read
---@field exec? gpuopt.Exec

---@param path string
---@param options? gpuopt.io.CsvOptions
---@return gpuopt.Array
function files.read_csv(path, options) end

---@param path string
---@param data gpuopt.Values
---@param options? {index?: string} the heading of the row labels
function files.write_csv(path, data, options) end

---@param path string HDF5, unless it ends in .npy
---@param arrays table<string, gpuopt.Values|number>|gpuopt.Values for .npy, one array
function files.save(path, arrays) end

---@param path string
---@param options? {grid?: gpuopt.Grid, names?: string[], exec?: gpuopt.Exec}
---@return any arrays a table of arrays and numbers by name; for .npy, the one array
function files.load(path, options) end

---@class gpuopt.io.VtkOptions
---@field bytes? string[] fields with values in 0 to 1, to store as 0 to 255
---@field compress? boolean
---@field time? integer of a frame in a series

---@param path string ends in .vtkhdf or .vti, or for a mesh .vtu, and for a time series then in .series
---@param fields table<string, gpuopt.Array>
---@param options? gpuopt.io.VtkOptions
function files.write_vtk(path, fields, options) end

---@param path string
---@param density gpuopt.Values
---@param options? {width?: integer, level?: number, azimuth?: number, elevation?: number}
function files.write_png(path, density, options) end

---@param path string
---@param points gpuopt.Values
---@param options? {width?: integer}
function files.write_pairs_png(path, points, options) end

---@class gpuopt.Surface: gpuopt.Object
---@field triangles integer
---@field lower number[] the least x, y and z
---@field upper number[] the greatest
---@field volume number overlapping solids each count in full
---@field closed boolean

---@param path string ASCII or binary STL
---@return gpuopt.Surface
function files.read_stl(path) end

---@param path string ends in .stl
---@param density gpuopt.Values
---@param options? {level?: number}
function files.write_stl(path, density, options) end
