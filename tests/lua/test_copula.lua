-- runs: cpu:1,3 cuda:1 slow-split
-- Copulas as scripts use them.
local gpuopt, t = require "gpuopt", require "harness"
local copula = gpuopt.copula

local function pair(family, ...) return copula.pair {family = family, parameters = {...}} end
local function gaussian(rho) return {family = "gaussian", parameters = {rho}} end
local function mixed_vine() return copula.load(t.source "tests/conformance/copula/vine.json") end

t.case("a pair has closed forms, and fields", function()
  local clayton = copula.pair {family = "clayton", parameters = {2}, names = {"a", "b"}}
  local sum = 0.3 ^ -2 + 0.6 ^ -2 - 1
  t.near(clayton:cdf {{0.3, 0.6}}, {sum ^ -0.5}, 1e-14)
  t.near(clayton:pdf {{0.3, 0.6}}, {3 * 0.18 ^ -3 * sum ^ -2.5}, 1e-13)
  t.near(clayton:hinv1 {{0.3, 0.3 ^ -3 * sum ^ -1.5}}, {0.6}, 1e-13)
  t.near(clayton:hinv2 {{0.6 ^ -3 * sum ^ -1.5, 0.6}}, {0.3}, 1e-13)
  t.near(clayton:tail_dependence(), {lower = 2 ^ -0.5, upper = 0, lower_upper = 0, upper_lower = 0}, 1e-15)
  t.equal({clayton.kind, clayton.family, clayton.rotation, clayton.parameters, clayton.npars},
    {"pair", "clayton", 0, {2}, 1})
  t.equal({clayton.loglik, clayton.order, clayton.theta, clayton.correlation}, {})
  t.equal(clayton:sample(3).names, {"a", "b"})
  t.match(tostring(clayton), "[Cc]layton")
end)

t.case("the limits that trip other tools", function()
  t.near(pair("frank", 0):pdf {{0.2, 0.9}}, {1}, 1e-15)
  t.near(pair("gumbel", 1):pdf {{0.2, 0.9}}, {1}, 1e-15)
  t.near(pair("joe", 2):tau(), 2 - math.pi ^ 2 / 6, 1e-12)
  t.near(copula.pair {family = "frank", tau = 0.966}.parameters, {115.978}, 5e-4)
  t.near(copula.pair {family = "student", parameters = {0, 4}, tau = 1 / 3}.parameters, {0.5, 4}, 1e-14)
  local tree, point = {}, {0.1}
  for j = 1, 9 do tree[j], point[j + 1] = gaussian(0.99), j % 2 == 1 and 0.9 or 0.1 end
  t.near(copula.vine {structure = "d", pairs = {tree}}:log_pdf {point}, {-1445.72894}, 1e-5)
end)

t.case("0 and 1 are clipped by clip_eps", function()
  local model = pair("gumbel", 3)
  t.equal(model:log_pdf {{0, 0.5}}, model:log_pdf {{1e-12, 0.5}})
  t.equal(model:log_pdf({{0, 1}}, {clip_eps = 2 ^ -10}), model:log_pdf {{2 ^ -10, 1 - 2 ^ -10}})
  t.fails("invalid", "clip_eps is 0.5", model.pdf, model, {{0, 1}}, {clip_eps = 0.5})
end)

t.case("C-, D- and R-vines of partial correlations are the Gaussian copula", function()
  local r12, r13, r23 = 0.6, -0.3, 0.4
  local function partial(r, a, b) return gaussian((r - a * b) / math.sqrt((1 - a * a) * (1 - b * b))) end
  local correlation = {{1, r12, r13}, {r12, 1, r23}, {r13, r23, 1}}
  local joint = copula.multivariate {family = "gaussian", correlation = correlation}
  local points = gpuopt.random {20, 3}
  for _, description in ipairs {
    {structure = "d", pairs = {{gaussian(r12), copula.pair(gaussian(r23))}, {partial(r13, r12, r23)}}},
    {structure = "c", order = {3, 1, 2}, pairs = {{gaussian(r13), gaussian(r23)}, {partial(r12, r13, r23)}}},
    {edges = {
      {var1 = 3, var2 = 2, given = {1}, pair = copula.pair(partial(r23, r12, r13))},
      {var1 = 2, var2 = 1, family = "gaussian", parameters = {r12}},
      {var1 = 1, var2 = 3, family = "gaussian", tau = 2 / math.pi * math.asin(r13)},
    }},
  } do
    t.near(copula.vine(description):log_pdf(points), joint:log_pdf(points), 1e-11)
  end
  t.equal({joint.kind, joint.npars, joint.correlation:get(3, 1), joint.df}, {"multivariate", 3, r13})
end)

t.case("a vine is rebuilt from its edges, and from its file", function()
  local vine = mixed_vine()
  local points = vine:sample(50)
  t.near(copula.vine {edges = vine:edges()}:log_pdf(points), vine:log_pdf(points), 1e-10)
  vine:save "vine.json"
  t.equal(copula.load("vine.json"):rosenblatt(points), vine:rosenblatt(points))
  t.near(vine:inverse_rosenblatt(vine:rosenblatt(points)), points, 1e-9)
  t.near(vine:log_likelihood(points), vine:log_pdf(points):sum(), 1e-10)
end)

t.case("ranks draw disjoint parts of one stream, which is the CPU's", function()
  local vine, share = mixed_vine(), 37
  local whole = vine:sample(share * gpuopt.ranks + 5, {seed = 9, exec = "cpu"})
  local first = share * gpuopt.rank + 5
  local mine = vine:sample(share, {seed = 9, offset = first})
  t.match(mine.device, "^" .. t.device)
  t.near(mine, whole:slice {{first + 1, first + share}}, 1e-10)
  t.equal(vine:sample(0).shape, {0, 7})
  assert(vine:sample(1, {seed = 10}):get(1) ~= vine:sample(1, {seed = 9}):get(1))
end)

t.case("samples have uniform margins and the model's tau, and give back its parameters", function()
  local n = 4000
  for _, description in ipairs {
    {"gaussian", 0, {-0.7}}, {"student", 0, {0.6, 4}}, {"clayton", 90, {2.5}}, {"gumbel", 180, {2}},
    {"frank", 0, {-6}}, {"joe", 270, {2.2}}, {"bb1", 0, {0.8, 1.7}}, {"bb6", 90, {1.6, 1.5}},
    {"bb7", 180, {1.9, 1.4}}, {"bb8", 0, {3.5, 0.8}}, {"tawn", 270, {0.45, 0.85, 3}},
  } do
    local family = description[1]
    local model = copula.pair {family = family, rotation = description[2], parameters = description[3]}
    local points = model:sample(n)
    -- Kolmogorov's statistic at the level 1e-4, and 4 standard errors of tau.
    local distance = points - copula.pseudo_obs(points)
    t.near(math.max(distance:max(), -distance:min()), 0, 2.23 / math.sqrt(n), family)
    t.near(copula.kendall_tau(points):get(1, 2), model:tau(), 4 * math.sqrt(4 / 9 / n), family)
    -- Twice the gain over the truth is chi-squared: below 21.1 at the same level.
    local fitted = copula.fit_pair(points, {family = family})
    t.near(2 * (fitted.loglik - model:log_likelihood(points)), 21.1 / 2, 21.1 / 2, family)
    t.equal({fitted.family, fitted.rotation}, {family, model.rotation})
  end
end)

t.case("fitted models have their figures", function()
  local points = mixed_vine():sample(300):slice {{1, 300}, {1, 4}}
  points.names = {"w", "x", "y", "z"}
  for _, fitted in ipairs {
    copula.fit_vine(points), copula.fit(points, {family = "student"}),
    copula.fit_vine(points, {structure = "d", truncation = 1, method = "itau", criterion = "mbicv"}),
    copula.fit_vine(points, {structure = "c", truncation = "auto", families = {"gaussian", "indep"}}),
  } do
    local loglik = fitted:log_likelihood(points)
    t.near({fitted.loglik, fitted.aic, fitted.bic, fitted.nobs},
      {loglik, 2 * fitted.npars - 2 * loglik, math.log(300) * fitted.npars - 2 * loglik, 300}, 1e-7)
    t.equal(fitted.names, points.names)
  end
end)

t.case("a given vine keeps its trees, and on request its families", function()
  local vine = mixed_vine()
  local points = vine:sample(500)
  local function outline(model, key)
    local list = {}
    for i, edge in ipairs(model:edges()) do list[i] = {edge.var1, edge.var2, edge.given, edge[key]} end
    return {list, model.order}
  end
  local refitted = copula.fit_vine(points, {structure = vine, keep_families = true})
  t.equal(outline(refitted, "family"), outline(vine, "family"))
  t.near(refitted.loglik, refitted:log_likelihood(points), 1e-7)
  -- Twice the gain over the truth is about chi-squared, with a mean of npars.
  t.near(refitted.loglik - vine:log_likelihood(points), vine.npars / 2, vine.npars / 2)
  local franks = copula.fit_vine(points, {structure = vine, family = "frank"})
  t.equal({outline(franks), franks.npars}, {outline(vine), #vine:edges()})
  local short = copula.fit_vine(points, {structure = vine, family = "frank", truncation = 2})
  t.equal(#copula.fit_vine(points, {structure = short, family = "gaussian"}):edges(), 11)
  t.near(short:inverse_rosenblatt(short:rosenblatt(points)), points, 1e-9)
  for pattern, options in pairs {
    ["needs a vine"] = {keep_families = true},
    ["is no vine"] = {structure = pair("frank", 1)},
    ["or a vine"] = {structure = {1, 2}},
    ["has 3 variables"] = {structure = copula.vine {dimension = 3, edges = {}}},
    ["give one of them"] = {structure = vine, keep_families = true, family = "joe"},
    ["itau cannot fit"] = {structure = vine, keep_families = true, method = "itau"},
  } do
    t.fails("invalid", pattern, copula.fit_vine, points, options)
  end
end)

t.case("columns in another order than the model's are refused", function()
  local model = copula.pair {family = "tawn", parameters = {0.3, 0.9, 2}, names = {"a", "b"}}
  t.fails("invalid", 'column 1 is "b", which is the model\'s variable 2', model.pdf, model,
    gpuopt.array({{0.2, 0.7}}, {names = {"b", "a"}}))
  t.equal(model:pdf(gpuopt.array({{0.2, 0.7}}, {names = {"p", "q"}})), model:pdf {{0.2, 0.7}})
end)

t.case("bad points are named", function()
  local model = pair("frank", 2)
  for pattern, points in pairs {
    ["row 2, column 1 is 3.5, .*pseudo_obs"] = {{0.5, 0.5}, {3.5, 0.5}},
    ["row 1, column 2 is NaN"] = {{0.5, 0 / 0}},
    ["3 columns; they need 2"] = {{0.1, 0.2, 0.3}},
    ["a row for each point"] = {0.1, 0.2},
    ["a field"] = gpuopt.grid {cells = {4, 2}, comm = "self"}:field(0.5),
  } do
    t.fails("invalid", pattern, model.log_pdf, model, points)
  end
  t.fails("invalid", "pseudo_obs", copula.fit_vine, {{1, 2}, {3, 4}, {5, 7}})
  t.fails("invalid", "the count is %-1", model.sample, model, -1)
  t.fails("invalid", "below 2%^63", model.sample, model, 2, {offset = math.maxinteger})
  t.fails("memory", "", model.sample, model, 1 << 50)
end)

t.case("bad descriptions are named", function()
  local function edge(a, b, given) return {var1 = a, var2 = b, given = given, family = "indep"} end
  for _, case in ipairs {
    {"pair", 'family is "normal"', {family = "normal"}},
    {"pair", "family is missing", {}},
    {"pair", "has 1 number; the family bb1 takes 2", {family = "bb1", parameters = {1}}},
    {"pair", "theta", {family = "gumbel", parameters = {0.5}}},
    {"pair", "rotation", {family = "gumbel", rotation = 45, parameters = {2}}},
    {"pair", "tau", {family = "clayton", tau = -0.5}},
    {"pair", "names has 1 entries", {family = "indep", names = {"a"}}},
    {"multivariate", "df is missing", {family = "student", correlation = {{1, 0}, {0, 1}}}},
    {"multivariate", "correlation is given", {family = "frank", correlation = {{1}}, theta = 2}},
    {"multivariate", "square", {family = "gaussian", correlation = {{1, 0}}}},
    {"multivariate", "singular", {family = "gaussian", correlation = {{1, 1}, {1, 1}}}},
    {"multivariate", '"joe"', {family = "joe", dimension = 3, theta = 2}},
    {"vine", "give either edges", {pairs = {}}},
    {"vine", "pairs%[2%] has length 2", {structure = "d", pairs = {{gaussian(0), gaussian(0)}, {{}, {}}}}},
    {"vine", "variable 1 twice", {structure = "c", order = {1, 1}, pairs = {}}},
    {"vine", "must hold 1 to 2", {structure = "c", order = {1, 3}, pairs = {}}},
    {"vine", "lacks the variable 2",
      {edges = {edge(1, 2), edge(2, 3), edge(3, 4), edge(1, 3, {4}), edge(2, 4, {3})}}},
    {"vine", "tree", {edges = {edge(1, 2), edge(2, 1)}}},
  } do
    t.fails("invalid", case[2], copula[case[1]], case[3])
  end
  t.fails("unavailable", "metal", copula.pair, {family = "indep", exec = "metal"})
  t.fails("invalid", "unknown option 'truncation'", copula.fit_pair, {{0.5, 0.5}}, {truncation = 1})
  local vine = mixed_vine()
  t.fails("unsupported", "only a pair", vine.tau, vine)
  t.fails("unsupported", "", vine.hfunc1, vine, vine:sample(1))
  vine:free()
  t.match(tostring(vine), "freed")
end)
