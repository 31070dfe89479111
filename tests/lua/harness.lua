-- The harness of the Lua tests. A file named test_*.lua here is a ctest test, made of cases:
--
--   -- runs: cpu:1,3 cuda:1        (devices, rank counts and perhaps `slow`; by default, cpu:1,3 cuda:1,3)
--   local gpuopt, t = require "gpuopt", require "harness"
--   t.case("ones add up", function() t.equal(gpuopt.full(3, 1):sum(), 3) end)
--
-- To run one by hand, with only the cases whose names contain TEXT:
--
--   build/gpuopt run tests/lua/run.lua cpu tests/lua/test_arrays.lua [TEXT]
local gpuopt = require "gpuopt"

local harness = {
  device = nil, -- "cpu" or "cuda", the default execution policy; set by run.lua
  program = nil, -- the path of the gpuopt program; likewise
}

local passed, failed = 0, 0

local function traceback(why) return debug.traceback(tostring(why), 2) end

---On several ranks the first failure ends the job, since the other ranks may be waiting in the case.
function harness.case(name, body)
  if arg[1] and not name:find(arg[1], 1, true) then return end
  local succeeded, why = xpcall(body, traceback)
  if succeeded then
    passed = passed + 1
  elseif gpuopt.ranks > 1 then
    error(("FAIL %s: %s"):format(name, why), 0)
  else
    failed = failed + 1
    print(("FAIL %s: %s"):format(name, why))
  end
end

function harness.has_cases() return passed + failed > 0 end

function harness.finish()
  print(("%d of %d cases hold"):format(passed, passed + failed))
  if failed > 0 or passed == 0 then os.exit(1) end
end

local function plain(value) return getmetatable(value) == "gpuopt.array" and value:totable() or value end

local function show(value)
  if type(value) == "string" then return ("%q"):format(value) end
  return math.type(value) == "float" and ("%.17g"):format(value) or tostring(value)
end

---Describes the first place where two values differ, if there is one.
local function difference(got, want, tolerance, path)
  got, want = plain(got), plain(want)
  if type(got) == "table" and type(want) == "table" then
    for _, keys in ipairs {want, got} do
      for key in pairs(keys) do
        local found = difference(got[key], want[key], tolerance, ("%s[%s]"):format(path, show(key)))
        if found then return found end
      end
    end
  elseif got ~= want and not (math.type(got) and math.type(want) and math.abs(got - want) <= tolerance) then
    local margin = tolerance > 0 and (" within %.2g"):format(tolerance) or ""
    return ("%s is %s, expected %s%s"):format(path, show(got), show(want), margin)
  end
end

---Compares numbers, arrays and nested tables, to an absolute tolerance. NaN equals nothing.
function harness.near(got, want, tolerance, what)
  local found = difference(got, want, tolerance, what or "the value")
  if found then error(found, 2) end
end

function harness.equal(got, want, what) return harness.near(got, want, 0, what) end

---Expects the Lua pattern in the text.
function harness.match(text, pattern)
  if not text:find(pattern) then error(("expected /%s/ in: %s"):format(pattern, text), 2) end
end

---How often the Lua pattern occurs in the text.
function harness.count(text, pattern) return select(2, text:gsub(pattern, "")) end

---Expects body(...) to raise an error table of this kind whose message has the Lua pattern, and returns it.
function harness.fails(kind, pattern, body, ...)
  local succeeded, why = pcall(body, ...)
  if succeeded then error(("expected an error of kind %s with /%s/"):format(kind, pattern), 2) end
  if type(why) ~= "table" or why.kind ~= kind or not why:find(pattern) then
    error(("expected kind %s with /%s/, got %s: %s"):format(kind, pattern, why.kind or type(why), why), 2)
  end
  return why
end

---The engine's bytes in use, once Lua's garbage is gone.
function harness.live_bytes()
  collectgarbage()
  collectgarbage()
  return gpuopt.memory().used
end

---A path in the source tree.
function harness.source(path) return (os.getenv "GPUOPT_TEST_SOURCE" or ".") .. "/" .. path end

function harness.read_file(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

function harness.write_file(path, text)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(text))
end

---Quotes a word for the shell.
function harness.quote(word) return "'" .. word:gsub("'", [['\'']]) .. "'" end

---Runs the program in a new process, from a test on one rank. `options` may have `ranks`, `input` for stdin,
---and `environment`, as in "NAME=value". Gives {code, out, err}; a signal's code is 128 plus its number.
function harness.gpuopt(arguments, options)
  options = options or {}
  local mpiexec = os.getenv "GPUOPT_TEST_MPIEXEC" or "mpiexec"
  local launcher = options.ranks and ("%s -n %d"):format(mpiexec, options.ranks)
  harness.write_file("stdin.txt", options.input or "")
  local command = ("GPUOPT_EXEC=%s %s timeout -s KILL 120 %s %s %s <stdin.txt 2>stderr.txt"):format(
    harness.device, options.environment or "", launcher or "", harness.quote(harness.program), arguments)
  local process = assert(io.popen(command))
  local out = process:read "a"
  local _, how, code = process:close()
  return {code = how == "signal" and 128 + code or code, out = out, err = harness.read_file "stderr.txt"}
end

---Runs Lua source as script.lua in a new process. `options` may also have `flags` and `arguments`.
function harness.script(source, options)
  options = options or {}
  harness.write_file("script.lua", source)
  local arguments = ("run %s script.lua %s"):format(options.flags or "", options.arguments or "")
  return harness.gpuopt(arguments, options)
end

return harness
