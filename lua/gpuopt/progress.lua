-- Progress lines for iterative runs, through the context's log.
local gpuopt = require "gpuopt.native"
local internal = require "gpuopt.internal"

local SECONDS_BETWEEN_LINES = 1

---@class gpuopt.Progress
---@field unit string what is counted
---@field total? integer
---@field deadline number on gpuopt.clock
---@field started number
---@field resumed integer the count at the start
---@field heading? string until it is logged
---@field last_line? {count: integer, time: number}
local Progress = {}
Progress.__index = Progress

---@param seconds number
---@return string
local function duration(seconds)
  if seconds < 9.95 then return ("%.1f s"):format(seconds) end
  if seconds < 120 then return ("%.0f s"):format(seconds) end
  if seconds < 7200 then return ("%.0f min"):format(seconds / 60) end
  return ("%.1f h"):format(seconds / 3600)
end

---Logs `heading`. A run that is nested in another stays silent for its first second.
---@param heading string
---@param run {unit: string, total: integer?, started: number, max_seconds: number, nested: boolean}
---@return gpuopt.Progress
function Progress.start(heading, run)
  if not run.nested then internal.log_progress(heading) end
  local deadline = run.started + run.max_seconds
  local progress = {
    unit = run.unit, total = run.total, started = run.started, deadline = deadline, resumed = 0,
    heading = run.nested and heading or nil,
  }
  return setmetatable(progress, Progress)
end

---@param line string
function Progress:log(line)
  if self.heading then
    if gpuopt.clock() - self.started < SECONDS_BETWEEN_LINES then return end
    internal.log_progress(self.heading)
    self.heading = nil
  end
  internal.log_progress(line)
end

---Says that the run goes on from an earlier one's count.
---@param count integer
function Progress:resume(count) self.resumed = count end

---Logs the first count, and then at most one a second. The time left is for the whole budget, at the pace
---since the last line; a run that converges ends sooner.
---@param count integer
---@param figures string
function Progress:update(count, figures)
  local now, last, total = gpuopt.clock(), self.last_line, self.total
  if last and now - last.time < SECONDS_BETWEEN_LINES then return end
  local counter, left = tostring(count), math.max(0, self.deadline - now)
  if total then
    last = last or {count = self.resumed, time = self.started}
    local pace = (now - last.time) / (count - last.count)
    counter = ("%" .. #tostring(total) .. "d/%d"):format(count, total)
    left = math.min(left, pace * (total - count))
  end
  local outlook = left < math.huge and ("  up to %s left"):format(duration(left)) or ""
  self:log(("%s  %s%s"):format(counter, figures, outlook))
  self.last_line = {count = count, time = now}
end

---@param count integer
---@param reason string
---@param figures string
function Progress:finish(count, reason, figures)
  self:log(("ended after %d %s%s in %s (%s): %s"):format(
    count, self.unit, count == 1 and "" or "s", duration(gpuopt.clock() - self.started), reason, figures))
end

return Progress
