---@meta gpuopt.internal
-- What src/lua gives the embedded modules, and scripts cannot reach.
local internal = {}

---Raises an error table that points at the script's line.
---@param kind string
---@param message string
function internal.fail(kind, message) end

---How messages show a value: `"abc"`, `1.5`, `a table`.
---@param value any
---@return string
function internal.describe(value) end

---@class gpuopt.OptionDeclaration
---@field [1] string the key
---@field [2] "positive"|"non_negative"|"share"|"count"|"choice"|"function"|"any"
---@field required? boolean
---@field default? any
---@field choices? string[]

---Checks options with the binding's reader, and gives a new table with the defaults filled in.
---@param operation string
---@param given any
---@param declarations gpuopt.OptionDeclaration[]
---@return any
function internal.read_options(operation, given, declarations) end

---Refuses any value but nil, as an argument too many.
---@param operation string
function internal.refuse_arguments(operation, ...) end

---@param message string
function internal.log_progress(message) end

---@param message string
function internal.log_warning(message) end

---Whether this rank has been asked to stop. Not collective.
---@return boolean
function internal.stop_pending() end

---Whether a request to stop now cancels nothing, as inside the objective or callback of a run.
---@return boolean
function internal.is_deferring() end

---Begins or ends a stretch in which a request to stop cancels nothing. Use gpuopt.deferral.
---@param defer boolean
function internal.defer_cancelling(defer) end

---Every rank's text, in rank order.
---@param operation string
---@param text string
---@return string[]
function internal.allgather_strings(operation, text) end

---Follows a script's function that all ranks ran. False on a rank where it failed, if another waits for that
---rank inside it. No collective call may follow then.
---@param operation string
---@param failed boolean
---@return boolean
function internal.rejoin(operation, failed) end

---In place, on a plain array that has one size on all ranks.
---@param array gpuopt.Array
---@param reduction "sum"|"min"|"max"
function internal.allreduce_array(array, reduction) end

---The values as f64.
---@param array gpuopt.Array
---@return string
function internal.read_bytes(array) end

---@param array gpuopt.Array
---@param bytes string
function internal.write_bytes(array, bytes) end

---"script.lua:12": where the function is defined.
---@param fn function
---@return string
function internal.place_of(fn) end

---A state that has not been solved, and its own density, in which a loop can make the next one.
---@param problem gpuopt.Problem
---@return gpuopt.State
---@return gpuopt.Array
function internal.new_state(problem) end

---@alias gpuopt.CheckpointSetting {[1]: string, [2]: string|number} a name and its value
---@alias gpuopt.CheckpointPart {[1]: string, [2]: gpuopt.Array?} a name and its array

---@class gpuopt.CheckpointFile as gpuopt_checkpoint in checkpoint.h
---@field path string
---@field kind string
---@field version integer
---@field alone boolean
---@field settings gpuopt.CheckpointSetting[]

---Fails unless the path can be written, and says whether there is a file.
---@param operation string
---@param file gpuopt.CheckpointFile
---@param replace boolean a file that is there will not be loaded
---@return boolean
function internal.checkpoint_prepare(operation, file, replace) end

---@param operation string
---@param file gpuopt.CheckpointFile
---@param parts gpuopt.CheckpointPart[]
function internal.checkpoint_save(operation, file, parts) end

---Fills the arrays in place, and gives the values of the parts that have none, by name.
---@param operation string
---@param file gpuopt.CheckpointFile
---@param parts gpuopt.CheckpointPart[]
---@return table<string, number[]>
function internal.checkpoint_load(operation, file, parts) end

---A few numbers, which differ between two arrays by about the root mean square of the arrays' difference.
---@param array gpuopt.Array
---@return number[]
function internal.sketch(array) end

---@param problem gpuopt.Problem
---@return gpuopt.CheckpointSetting[]
function internal.problem_settings(problem) end

---@param state gpuopt.State
---@return gpuopt.CheckpointPart[]
function internal.state_parts(state) end

---Makes the field from which that kind of adjoint solve starts, so that `state_parts` lists it.
---@param state gpuopt.State
---@param kind "stress"|"gradient"
function internal.reserve_adjoint(state, kind) end

---Checks the options and makes an optimizer, which keeps `driver`.
---@param operation string
---@param given any
---@param driver gpuopt.de.Driver
---@return gpuopt.de.Optimizer
function internal.de_new(operation, given, driver) end

---Compiles the objective as it is now, and runs up to so many generations.
---@param de gpuopt.de.Optimizer
---@param operation string
---@param generations integer
---@return number seconds that compiling took
function internal.de_step(de, operation, generations) end

---Values, constraints and equalities in the engine's form.
---@param operation string
---@param count? integer of the members, if known
---@return string
function internal.de_scores(operation, count, values, constraints, equalities) end

---@param de gpuopt.de.Optimizer
---@param operation string
---@param scores string from de_scores
function internal.de_tell(de, operation, scores) end

---The last generation, and the device. Not collective.
---@param de gpuopt.de.Optimizer
---@return gpuopt.de.Entry
---@return string
function internal.de_latest(de) end

---Whether several ranks share the optimizer.
---@param de gpuopt.de.Optimizer
---@return boolean
function internal.de_is_split(de) end

---The least of the numbers that the optimizer's ranks give.
---@param de gpuopt.de.Optimizer
---@param operation string
---@param number number
---@return number
function internal.de_least(de, operation, number) end

---Ends the run with the reason "stopped", unless it has one.
---@param de gpuopt.de.Optimizer
function internal.de_stop(de) end

---Writes the checkpoint, if the optimizer has one.
---@param de gpuopt.de.Optimizer
---@param operation string
function internal.de_save(de, operation) end

return internal
