---@meta

---Gives a value and its gradient by the density.
---@alias gpuopt.Response fun(state: gpuopt.State, density: gpuopt.Array): number, gpuopt.Values

---@alias gpuopt.Goal "compliance"|"worst_compliance"|"volume"|"stress"|gpuopt.Response

---@class gpuopt.Constraint
---@field kind gpuopt.Goal
---@field max number
---@field tolerance? number by which a feasible design may exceed `max`; a thousandth of it by default

---@class gpuopt.ProjectionSchedule
---@field beta number|number[] used in turn
---@field every? integer iterations for each beta but the last; 25 by default
---@field threshold? number 0.5 by default
---@field robust? number how far the eroded and dilated thresholds lie from `threshold`; 0 by default

---@class gpuopt.MinimizeOptions
---@field problem gpuopt.Problem
---@field volume_fraction? number
---@field filter_kind? "cone"|"gaussian"
---@field filter_radius? number in the grid's units; 1.5 times the largest spacing by default
---@field objective? gpuopt.Goal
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
---@field density gpuopt.Array the last design analysed; of a robust run, its blueprint
---@field value number its objective
---@field volume number its mean
---@field constraints? number[] their values
---@field feasible boolean
---@field iterations integer
---@field reason "converged"|"infeasible"|"max_iterations"|"max_seconds"|"stopped"|"interrupted"
---@field history gpuopt.Step[]
---@field seconds number
