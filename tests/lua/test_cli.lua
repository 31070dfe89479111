-- runs: cpu:1
-- The gpuopt program on one rank.
local gpuopt, t = require "gpuopt", require "harness"

local function succeeds(run, out) t.equal(run, {code = 0, out = out, err = ""}) end

t.case("version, help and info", function()
  succeeds(t.gpuopt "--version", "gpuopt " .. gpuopt.version .. "\n")
  t.match(t.gpuopt "--help".out, "^usage: gpuopt run")
  t.match(t.gpuopt "run --help".out, "^usage: gpuopt run")
  t.match(t.gpuopt "info --threads=3 --exec auto".out, "ranks +1\nthreads +3\nexec +auto\ncpu +%S")
end)

t.case("bad usage exits with 2", function()
  for arguments, pattern in pairs {
    [""] = "no command",
    ["run"] = "needs a script",
    ["script.lua"] = "did you mean 'gpuopt run script.lua'",
    ["run --fast script.lua"] = "unknown option '%-%-fast'",
    ["run --threads 0 script.lua"] = "threads is '0'",
    ["run --threads 2x script.lua"] = "threads is '2x'",
    ["run --exec"] = "needs a policy",
    ["run --exec gpu script.lua"] = "gpu",
    ["info more"] = "unexpected argument 'more'",
  } do
    local run = t.gpuopt(arguments)
    t.equal({run.code, run.out}, {2, ""}, arguments)
    t.match(run.err, pattern)
  end
end)

t.case("arguments reach the script untouched", function()
  succeeds(t.script("print(arg[0], #arg, arg[2], ...)", {flags = "--quiet --", arguments = "--help 'a b'"}),
    "script.lua\t2\ta b\t--help\ta b\n")
end)

t.case("modules beside the script are found", function()
  assert(os.execute "mkdir -p 'a folder'")
  t.write_file("a folder/main.lua", "print((require 'beside'))")
  t.write_file("a folder/beside.lua", "return 'found'")
  succeeds(t.gpuopt "run 'a folder/main.lua'", "found\n")
end)

t.case("a byte order mark and a shebang are skipped", function()
  succeeds(t.script "\u{FEFF}#!/usr/bin/env gpuopt\r\nprint(debug.getinfo(1).currentline)\r\n", "2\n")
end)

t.case("a script error exits with 1, and names file and line", function()
  for source, pattern in pairs {
    ["\nerror 'broken'"] = "^gpuopt: script.lua:2: broken\nstack traceback:",
    ["\nlocal = 1"] = "^gpuopt: script.lua:2: ",
    ["\nrequire('gpuopt').zeros(-1)"] = "^gpuopt: script.lua:2: zeros: shape is %-1.*\nstack traceback:",
    ["\nerror {}"] = "raised a table value.*script.lua:2:",
    ["\nerror()"] = "raised a nil value.*script.lua:2:",
    ["local function f() f() end f()"] = "stack overflow",
  } do
    local run = t.script(source)
    t.equal({run.code, run.out}, {1, ""}, source)
    t.match(run.err, pattern)
  end
end)

t.case("a missing script, device or output exits with 1", function()
  t.write_file("script.lua", "print 'result'")
  for arguments, pattern in pairs {
    ["run absent.lua"] = "cannot open absent.lua",
    ["run --exec metal script.lua"] = "[Mm]etal",
    ["run script.lua >/dev/full"] = "cannot write to stdout",
  } do
    local run = t.gpuopt(arguments)
    t.equal(run.code, 1, arguments)
    t.match(run.err, pattern)
  end
end)

t.case("os.exit gives its code and keeps what was written", function()
  t.equal(t.script "io.write 'partial' os.exit(7)", {code = 7, out = "partial", err = ""})
  t.equal({t.script "os.exit(false)".code, t.script "os.exit(true)".code}, {1, 0})
  succeeds(t.script [[
    local gpuopt = require "gpuopt"
    local _ <close> = setmetatable({}, {__close = function() print "closed" end})
    gpuopt.map(function() os.exit(0, true) end, {1}, {compile = false})
  ]], "closed\n")
end)

t.case("binary chunks are refused by every loader", function()
  t.write_file("binary.lua", string.dump(function() end))
  t.match(t.gpuopt "run binary.lua".err, "binary chunk")
  succeeds(t.script [[
    for _, attempt in ipairs {
      function() assert(load(string.dump(function() end), "chunk", "b")) end,
      function() assert(loadfile "binary.lua") end,
      function() dofile "binary.lua" end,
      function() require "binary" end,
    } do
      assert(select(2, pcall(attempt)):match "binary chunk")
    end
    print(load("return x", "chunk", "t", {x = 1})(), load "return _VERSION"())
  ]], "1\tLua 5.4\n")
end)

local OPTIMIZE = [[
  local gpuopt = require "gpuopt"
  local function optimize(on_iteration)
    local problem = gpuopt.topopt.problem {
      grid = gpuopt.grid {cells = {8, 4}},
      supports = {{where = {x = 0}}}, loads = {{where = {x = 8}, force = {0, -1}}},
    }
    return gpuopt.topopt.minimize {
      problem = problem, volume_fraction = 0.5, max_iterations = 3, on_iteration = on_iteration,
    }
  end
]]

t.case("progress goes to stderr, unless quiet", function()
  local source = OPTIMIZE .. "print(optimize().iterations)"
  local run = t.script(source)
  t.equal(run.out, "3\n")
  t.match(run.err, "^topopt.minimize: 8x4 cells.*\n1/3 .* left\n.*ended after 3 iterations")
  succeeds(t.script(source, {flags = "--quiet"}), "3\n")
end)

-- io.popen, because os.execute ignores SIGINT while it waits.
local SIGNAL = 'local function signal(name) io.popen("kill -" .. name .. " $PPID"):close() end\n'

t.case("a signal ends an optimization with its result", function()
  for _, name in ipairs {"INT", "TERM", "USR1"} do
    local run = t.script(OPTIMIZE .. SIGNAL .. [[
      local result = optimize(function() signal(arg[1]) end)
      print(result.reason, result.iterations, gpuopt.stop_requested())
    ]], {arguments = name})
    t.equal({run.code, run.out}, {0, "interrupted\t1\ttrue\n"}, name)
  end
end)

t.case("a second SIGINT ends the process", function()
  t.equal(t.script(SIGNAL .. "require('gpuopt').stop_requested() signal 'INT' signal 'INT'").code, 128 + 2)
end)

t.case("one SIGTERM ends a script that never polls", function()
  t.equal(t.script(SIGNAL .. "signal 'TERM' while true do io.popen('sleep 0.1'):close() end").code, 128 + 15)
end)

t.case("the prompt takes expressions, statements and several lines", function()
  local input = "x = 2\nx + 1, 'a' -- note\nfunction f()\nreturn x\nend\nf() *\n4\n#gpuopt.zeros(5)"
  succeeds(t.gpuopt("repl", {input = input}), "3\ta\n8\n5\n")
end)

t.case("the prompt goes on after an error or an interrupt", function()
  local interrupted = SIGNAL:gsub("\n", " signal 'INT' while true do end\n")
  local input = "gpuopt.zeros(-1)\n1 +* 2\n" .. interrupted .. "'alive'\n"
  local run = t.gpuopt("repl", {input = input})
  t.equal({run.code, run.out}, {0, "alive\n"})
  t.match(run.err, "^stdin:1: zeros: shape is %-1.*stdin:1: unexpected symbol.*interrupted")
end)
