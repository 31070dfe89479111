-- The largest compliance of a state's load cases. The least such maximum is also the least weighted mean,
-- under weights that only the worst cases share. So a mean's gradient stands in for the maximum's, and each
-- design moves weight to its worse cases. A p-norm that came as near would swing from case to case.
local Scope = require "gpuopt.scope"

-- Powers of a case's compliance over the worst. The first changes its weight for good; the second only for
-- this design, which damps the swings.
local LASTING_POWER, PASSING_POWER = 0.5, 1
local LEAST_WEIGHT = 0.01 -- of the largest, so that a case can soon count again

---@param cases gpuopt.State[]
---@param shares number[] positive somewhere
---@return gpuopt.Array
local function mean_gradient(cases, shares)
  local scope <close> = Scope.new()
  local total, sum = 0, nil
  for _, share in ipairs(shares) do total = total + share end
  for i, case in ipairs(cases) do
    local own = scope:own(select(2, case:compliance()))
    local part = scope:own(own * (shares[i] / total))
    own:free()
    if sum then
      local earlier <close> = sum
      local added <close> = part
      sum = scope:own(earlier + added)
    else
      sum = part
    end
  end
  return scope:give_away(sum)
end

---@param state gpuopt.State
---@param weights number[] one for each case, or none at first; updated in place
---@return number worst
---@return gpuopt.Array gradient
local function worst_compliance(state, weights)
  local scope <close> = Scope.new()
  local cases, values, worst = state.cases, {}, 1
  for i, case in ipairs(cases) do
    if case ~= state then scope:own(case) end -- without load_cases, the one case is the state itself
    values[i], weights[i] = case:compliance {gradient = false}, weights[i] or 1
    if values[i] > values[worst] then worst = i end
  end
  -- Prescribed displacements can make a compliance 0 or negative.
  if values[worst] <= 0 then return cases[worst]:compliance() end
  local shares, heaviest = {}, 0
  for i, value in ipairs(values) do
    local ratio = math.max(0, value / values[worst])
    weights[i] = weights[i] * ratio ^ LASTING_POWER
    shares[i], heaviest = weights[i] * ratio ^ PASSING_POWER, math.max(heaviest, weights[i])
  end
  for i, weight in ipairs(weights) do weights[i] = math.max(LEAST_WEIGHT, weight / heaviest) end
  return values[worst], mean_gradient(cases, shares)
end

return worst_compliance
