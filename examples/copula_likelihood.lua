-- Fits a model that copula.fit_pair does not have, by differential evolution on its likelihood: a mixture of
-- Clayton's copula, for joint crashes, and Gumbel's, for joint booms.
--
--   gpuopt run examples/copula_likelihood.lua [POINTS]      (10,000 by default)
local gpuopt = require "gpuopt"
local copula = gpuopt.copula

local count = assert(math.tointeger(tonumber(arg[1] or 10000)), "POINTS must be a whole number")
assert(count >= 10, "POINTS must be at least 10")
local TRUTH = {0.3, 4, 1.8} -- Clayton's share, Clayton's theta, Gumbel's theta

---@param x number[] as TRUTH
local function parts_of(x)
  return copula.pair {family = "clayton", parameters = {x[2]}},
    copula.pair {family = "gumbel", parameters = {x[3]}}
end

local crash, boom = parts_of(TRUTH)
local toss = gpuopt.random({count, 1}, {seed = 1}):matmul {{1, 1}} -- one for both columns of a point
local u = gpuopt.map(function(coin, first, second) return coin < TRUTH[1] and first or second end,
  toss, crash:sample(count, {seed = 2}), boom:sample(count, {seed = 3}))

---@param x number[] as TRUTH
---@return number
local function log_likelihood(x)
  local share, clayton, gumbel = x[1], parts_of(x)
  local function log_mixture(p, q) return math.log(share * p + (1 - share) * q) end
  return gpuopt.map(log_mixture, clayton:pdf(u), gumbel:pdf(u)):sum()
end

local best = gpuopt.de.minimize {
  objective = function(x) return -log_likelihood(x) end,
  bounds = {{0, 1}, {0.1, 20, scale = "log"}, {1, 20, scale = "log"}},
  max_evaluations = 1500,
  parallel = "members",
  compile = false, -- the work is in the calls on whole arrays
  exec = "cpu", -- of the search alone
}
assert(best.reason ~= "interrupted", "interrupted")

local LINE = "%-7s share %.3f, Clayton %.3f, Gumbel %.3f: log-likelihood %.3f"
print(LINE:format("truth:", TRUTH[1], TRUTH[2], TRUTH[3], log_likelihood(TRUTH)))
print(LINE:format("fitted:", best.x[1], best.x[2], best.x[3], -best.value))
local single = copula.fit_pair(u)
print(("the best single family, %s: log-likelihood %.3f"):format(single.family, single.loglik))
