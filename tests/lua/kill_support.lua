-- Kills runs that write checkpoints, at random moments.
local t = require "harness"

local kills = {}

function kills.temporary_files()
  local listing <close> = assert(io.popen "ls -A")
  local names = {}
  for name in listing:lines() do names[#names + 1] = name:match "^%.gpuopt.*" end
  return names
end

-- A shell kills one rank after a delay, and then perhaps only once a write is under way. A run that ends
-- first waits for it, so the shell never meets a process number that has passed to another.
local DOOMED = [[
  if gpuopt.rank == %d then os.execute [=[(sleep %.4f; %s kill -KILL $PPID) >/dev/null 2>&1 &]=] end
  %s
  io.stdout:flush()
  io.open("ended", "w"):close()
  while true do os.execute "sleep 0.01" end
]]
local AWAIT_WRITE = 'until set -- .gpuopt-for-*; [ -s "$1" ] || [ -e ended ]; do :; done;'

---Kills a script that resumes "run.h5" until `wanted` kills have struck, a tenth of them during a write.
---Whenever it ends it must print `expected`. `run(source, ranks)` gives what harness.script does.
function kills.survived(run, script, expected, ranks, wanted)
  local struck, in_writes, ends, last_left = 0, 0, 0, nil
  local longest = 0.02 -- of the delays, in seconds; it adapts until a run is killed about four times
  for attempt = 1, 20 * wanted do
    os.remove "ended"
    local wait = attempt % 4 == 0 and AWAIT_WRITE or ""
    local victim, delay = math.random(ranks or 1) - 1, longest * math.random()
    local result = run(DOOMED:format(victim, delay, wait, script), ranks)
    assert(result.code ~= 0 and not result.err:find "gpuopt:", result.err)
    local left = kills.temporary_files()
    assert(#left <= 1, "temporary files pile up")
    if io.open "ended" then
      t.equal(result.out:sub(1, #expected), expected)
      ends, longest = ends + 1, longest / 1.5
      os.remove "run.h5"
    else
      struck, longest = struck + 1, longest * 1.1
      if left[1] and left[1] ~= last_left then in_writes = in_writes + 1 end
    end
    last_left = left[1]
    if struck >= wanted and in_writes >= wanted / 10 then break end
  end
  t.equal({run(script, ranks).out, kills.temporary_files()}, {expected, {}})
  print(("%d kills, %d during a write; %d runs ended as the unbroken one"):format(
    struck, in_writes, ends + 1))
  assert(struck >= wanted and in_writes >= wanted / 10)
end

---`stages` is a format of: whether to keep one.h5, when to signal that stage, and whether to keep two.h5.
function kills.survived_in_stages(run, stages)
  local expected = run(stages:format(false, 0, false)).out
  os.remove "one.h5"
  os.remove "two.h5"
  t.equal(run(stages:format(true, 2, true)).code, 0)
  local result = run(stages:format(true, 0, true))
  t.equal({result.code, result.out}, {0, expected}, result.err)
end

return kills
