---@meta

---@alias gpuopt.copula.Joint "gaussian"|"student"|"clayton"|"gumbel"|"frank"
---@alias gpuopt.copula.Family gpuopt.copula.Joint|"indep"|"independence"|"joe"|"bb1"|"bb6"|"bb7"|"bb8"|"tawn"

---@class gpuopt.copula.PairDescription
---@field family? gpuopt.copula.Family
---@field rotation? 0|90|180|270
---@field parameters? number[]
---@field tau? number sets one parameter

---@class gpuopt.copula.PairOptions: gpuopt.copula.PairDescription
---@field names? string[]
---@field exec? gpuopt.Exec

---@class gpuopt.copula.MultivariateOptions
---@field family gpuopt.copula.Joint
---@field correlation? gpuopt.Values
---@field df? number
---@field theta? number
---@field dimension? integer
---@field names? string[]
---@field exec? gpuopt.Exec

---@class gpuopt.copula.Edge: gpuopt.copula.PairDescription
---@field var1 integer
---@field var2 integer
---@field given? integer[]
---@field tree? integer
---@field pair? gpuopt.Copula in place of a family and its parameters
---@field loglik? number

---@class gpuopt.copula.VineOptions
---@field edges? gpuopt.copula.Edge[]
---@field structure? "r"|"c"|"d"
---@field order? integer[]
---@field pairs? (gpuopt.Copula|gpuopt.copula.PairDescription)[][] tree by tree
---@field dimension? integer
---@field names? string[]
---@field exec? gpuopt.Exec

---@class gpuopt.copula.BatchOptions
---@field exec? gpuopt.Exec
---@field clip_eps? number

---@class gpuopt.copula.FitOptions: gpuopt.copula.BatchOptions
---@field family? gpuopt.copula.Family
---@field families? gpuopt.copula.Family[]
---@field method? "mle"|"itau"
---@field criterion? "aic"|"bic"|"mbicv"|"loglik"
---@field psi0? number

---@class gpuopt.copula.VineFitOptions: gpuopt.copula.FitOptions
---@field structure? "r"|"c"|"d"|gpuopt.Copula a shape, or the vine whose trees are fitted
---@field keep_families? boolean those of the vine in `structure`
---@field truncation? integer|"auto"
---@field threshold? number

---@alias gpuopt.copula.Function
---| fun(self: gpuopt.Copula, points: gpuopt.Values, options?: gpuopt.copula.BatchOptions): gpuopt.Array

---A field that a model lacks is nil.
---@class gpuopt.Copula: gpuopt.Object
---@field kind "pair"|"multivariate"|"vine"
---@field dimension integer
---@field npars integer
---@field names? string[]
---@field family gpuopt.copula.Family
---@field rotation integer
---@field parameters number[]
---@field correlation gpuopt.Array
---@field df number
---@field theta number
---@field order integer[]
---@field loglik number
---@field aic number
---@field bic number
---@field mbicv number
---@field nobs integer
---@field log_pdf gpuopt.copula.Function
---@field pdf gpuopt.copula.Function
---@field cdf gpuopt.copula.Function
---@field hfunc1 gpuopt.copula.Function
---@field hfunc2 gpuopt.copula.Function
---@field hinv1 gpuopt.copula.Function
---@field hinv2 gpuopt.copula.Function
---@field rosenblatt gpuopt.copula.Function
---@field inverse_rosenblatt gpuopt.copula.Function
local Copula = {}

---@param points gpuopt.Values
---@param options? gpuopt.copula.BatchOptions
---@return number
function Copula:log_likelihood(points, options) end

---@param count integer
---@param options? {seed?: integer, offset?: integer, exec?: gpuopt.Exec}
---@return gpuopt.Array
function Copula:sample(count, options) end

---@return number
function Copula:tau() end

---@return {lower: number, upper: number, lower_upper: number, upper_lower: number}
function Copula:tail_dependence() end

---@return gpuopt.copula.Edge[]
function Copula:edges() end

---@return string
function Copula:summary() end

---@param path string
function Copula:save(path) end

---@class gpuopt.copula
local copula = {}

---@param options gpuopt.copula.PairOptions
---@return gpuopt.Copula
function copula.pair(options) end

---@param options gpuopt.copula.MultivariateOptions
---@return gpuopt.Copula
function copula.multivariate(options) end

---@param options gpuopt.copula.VineOptions
---@return gpuopt.Copula
function copula.vine(options) end

---@param path string
---@param options? {exec?: gpuopt.Exec}
---@return gpuopt.Copula
function copula.load(path, options) end

---@param points gpuopt.Values
---@param options? gpuopt.copula.FitOptions
---@return gpuopt.Copula
function copula.fit_pair(points, options) end

---Fits a multivariate family.
---@param points gpuopt.Values
---@param options? gpuopt.copula.FitOptions
---@return gpuopt.Copula
function copula.fit(points, options) end

---@param points gpuopt.Values
---@param options? gpuopt.copula.VineFitOptions
---@return gpuopt.Copula
function copula.fit_vine(points, options) end

---@param data gpuopt.Values
---@param options? {exec?: gpuopt.Exec}
---@return gpuopt.Array
function copula.pseudo_obs(data, options) end

---@param points gpuopt.Values
---@param data gpuopt.Values
---@param options? {exec?: gpuopt.Exec}
---@return gpuopt.Array
function copula.quantiles(points, data, options) end

---@param data gpuopt.Values
---@return gpuopt.Array
function copula.kendall_tau(data) end

---@class gpuopt
---@field copula gpuopt.copula
