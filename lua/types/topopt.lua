---@meta

---@class gpuopt.ProblemOptions: gpuopt.CompileOptions
---@field grid gpuopt.Grid
---@field physics? "elasticity"
---@field material? {E?: number, nu?: number}
---@field xmin? number
---@field penalty? number
---@field supports? {where: gpuopt.Region, dofs?: string, value?: number}[]
---@field loads? {where: gpuopt.Region, force?: number[], moment?: number|number[]}[]
---@field domain? gpuopt.Region the cells that may hold material
---@field passive? {where: gpuopt.Region, value: number}[]

---@class gpuopt.SolveOptions
---@field state? gpuopt.State solved again in place, from its last solution
---@field tolerance? number
---@field max_iterations? integer

---@class gpuopt.Problem: gpuopt.Object
---@field grid gpuopt.Grid
---@field domain_cells integer
local Problem = {}

---@param density gpuopt.Values
---@param options? gpuopt.SolveOptions
---@return gpuopt.State
function Problem:solve(density, options) end

---@param density gpuopt.Values
---@return gpuopt.Stencil
function Problem:operator(density) end

---@param density gpuopt.Values
---@return gpuopt.Array
function Problem:rhs(density) end

---Overwrites the passive cells of `field`, with `value` or else with their densities.
---@param field gpuopt.Array
---@param value? number
---@return gpuopt.Array field
function Problem:set_passive(field, value) end

---@class gpuopt.State: gpuopt.Object, gpuopt.SolveInfo
---@field u gpuopt.Array nodes x components; the next solve in this state overwrites it
---@field cases gpuopt.State[]
local State = {}

---f.u and its gradient by the density.
---@param options? {out?: gpuopt.Array, gradient?: boolean}
---@return number
---@return gpuopt.Array
function State:compliance(options) end

---u.K.u.
---@return number
function State:energy() end

---The share of u.K.u that the stiffness of void holds.
---@return number
function State:void_share() end

---Gives a value and its gradient by the density.
---@alias gpuopt.Response fun(state: gpuopt.State, density: gpuopt.Array): number, gpuopt.Values

---@class gpuopt.Constraint
---@field kind "compliance"|"volume"|"stress"|gpuopt.Response
---@field max number
---@field tolerance? number by which a feasible design may exceed `max`; a thousandth of it by default

---@class gpuopt.ProjectionSchedule
---@field beta number|number[] used in turn
---@field every? integer iterations for each beta but the last; 25 by default
---@field threshold? number 0.5 by default

---@class gpuopt.MinimizeOptions
---@field problem gpuopt.Problem
---@field volume_fraction? number
---@field filter_kind? "cone"|"gaussian"
---@field filter_radius? number in the grid's units; 1.5 times the largest spacing by default
---@field objective? "compliance"|"volume"|"stress"|gpuopt.Response
---@field constraints? gpuopt.Constraint[]
---@field optimizer? "oc"|"mma"
---@field projection? gpuopt.ProjectionSchedule
---@field symmetry? ("x"|"y"|"z")[]
---@field overhang? {direction: "+x"|"-x"|"+y"|"-y"|"+z"|"-z"}
---@field initial? gpuopt.FieldSource
---@field move? number
---@field max_iterations? integer
---@field max_seconds? number
---@field change_tolerance? number
---@field solver_tolerance? number
---@field solver_max_iterations? integer
---@field checkpoint? gpuopt.CheckpointOptions|string|false a string is the path
---@field on_iteration? fun(step: gpuopt.Step, density: gpuopt.Array): boolean? returns false to stop

---@class gpuopt.CheckpointOptions
---@field path string
---@field every? integer iterations between checkpoints; 10 by default
---@field resume? boolean whether to go on from a checkpoint that is there; true by default

---@class gpuopt.Step
---@field iteration integer
---@field value number
---@field volume number
---@field constraints? number[] their values
---@field change number
---@field solver_iterations integer
---@field seconds number that this iteration took; the first includes the set-up

---@class gpuopt.MinimizeResult
---@field density gpuopt.Array the last design analysed
---@field value number its objective
---@field volume number its mean
---@field constraints? number[] their values
---@field feasible boolean
---@field iterations integer
---@field reason "converged"|"infeasible"|"max_iterations"|"max_seconds"|"stopped"|"interrupted"
---@field history gpuopt.Step[]
---@field seconds number
