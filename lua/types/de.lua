---@meta

---@class gpuopt.de.Bound
---@field [1] number lower
---@field [2] number upper
---@field scale? "linear"|"log"

---@class gpuopt.de.Migration
---@field every? integer generations
---@field size? integer
---@field topology? "ring"|"random"
---@field strategy? "direct"|"staged"|"overlapped"|"hierarchical"

---@class gpuopt.de.Checkpoint
---@field path string
---@field every? integer generations; by default, as often as takes a small share of the time
---@field resume? boolean goes on from the file if there is one; true by default
---@field verify? boolean refuses a file whose points now score otherwise; true by default

---@alias gpuopt.de.Conditions number|number[]
---@alias gpuopt.de.Rows gpuopt.Array|number[]|number[][] one row, or one number, for each member

---@class gpuopt.de.Options
---@field bounds gpuopt.de.Bound[]
---@field objective? fun(x: number[]): number
---@field constraints? fun(x: number[]): gpuopt.de.Conditions each at most 0
---@field equalities? fun(x: number[]): gpuopt.de.Conditions each within 1e-4 of 0
---@field evaluate? fun(x: number[]): number, gpuopt.de.Conditions?, gpuopt.de.Conditions?
---@field batch_objective? fun(members: gpuopt.Array): gpuopt.de.Rows, gpuopt.de.Rows?, gpuopt.de.Rows?
---@field integer? integer[] the numbers of the variables that take whole values
---@field x0? number[]|gpuopt.Array
---@field algorithm? string "jso", "lshade", "jde", or a classic strategy such as "rand1bin"
---@field mutation? number|number[]
---@field crossover? number
---@field population? integer of each island
---@field islands? integer
---@field migration? gpuopt.de.Migration
---@field max_evaluations? number
---@field max_generations? number
---@field max_seconds? number
---@field target? number
---@field seed? integer
---@field polish? boolean
---@field dtype? "f32"|"f64"
---@field exec? string
---@field compile? boolean|"require"
---@field max_steps? number
---@field parallel? "islands"|"members"
---@field comm? "world"|"self"
---@field checkpoint? gpuopt.de.Checkpoint|string|false a string is the path
---@field on_error? "raise"|"reject"
---@field on_generation? fun(entry: gpuopt.de.Entry): boolean?

---@class gpuopt.de.Entry
---@field generation integer
---@field population integer over all islands
---@field evaluations integer
---@field value number of the best point so far
---@field violation number
---@field seconds number of running, over all resumptions

---@class gpuopt.de.Stats
---@field gpu_evaluations integer
---@field cpu_evaluations integer
---@field non_finite integer
---@field migrants integer
---@field restarts integer
---@field strategy string how migrants really travel, or "none"
---@field bytes_sent integer
---@field compute_seconds number on this rank
---@field communication_seconds number on this rank
---@field peak_memory integer bytes, on this rank

---@class gpuopt.de.Result
---@field x number[] nil before the first generation
---@field value number
---@field feasible boolean
---@field violation number
---@field evaluations integer
---@field generations integer
---@field islands integer
---@field reason? string nil while the run goes on
---@field compiled boolean
---@field device string
---@field stats gpuopt.de.Stats
---@field history gpuopt.de.Entry[]

---@class gpuopt.de.Optimizer: gpuopt.Object
local Optimizer = {}

---@param generations? integer at most; 1 by default
function Optimizer:step(generations) end

---@return boolean
function Optimizer:done() end

---Writes the checkpoint, unless it is up to date.
function Optimizer:save() end

---@return gpuopt.de.Result
function Optimizer:result() end

---@return gpuopt.Array members members x variables, island after island
---@return gpuopt.Array values
function Optimizer:population() end

---@return gpuopt.Array trials trials x variables
function Optimizer:ask() end

---@param values gpuopt.de.Rows
---@param conditions? {constraints?: gpuopt.de.Rows, equalities?: gpuopt.de.Rows}
function Optimizer:tell(values, conditions) end
