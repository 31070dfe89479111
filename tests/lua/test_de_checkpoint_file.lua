-- runs: cpu:1
-- An optimizer's checkpoint of version 1, whole, damaged and forged.
local gpuopt, t, support = require "gpuopt", require "harness", require "de_support"

local PATH, KEPT = "run.h5", t.source "tests/lua/de_checkpoint_v1.h5"
local original = t.read_file(KEPT)

-- The kept file is of these options, after 6 generations.
local options = {
  objective = function(x)
    assert(math.abs(x[1]) <= 5 and math.abs(x[2]) <= 5 and x[2] % 1 == 0, "a point is out of bounds")
    return (x[1] - 1) * (x[1] - 1) + (x[2] - 2.2) * (x[2] - 2.2)
  end,
  constraints = function(x) return x[1] - 0.5 end,
  bounds = support.box(2, -5, 5), integer = {2}, islands = 2, population = 8, max_evaluations = 900,
  migration = {every = 4, strategy = "overlapped"}, compile = false, checkpoint = PATH,
}

local function open(bytes, changes)
  t.write_file(PATH, bytes)
  return gpuopt.de.new(support.with(options, changes))
end

t.case("a file of version 1 resumes", function()
  local de <close> = open(original)
  local members, values = de:population()
  t.equal({de:result().generations, de:result().evaluations, members.shape}, {6, 96, {16, 2}})
  for i, x in ipairs(members:totable()) do t.near(values:get(i), options.objective(x), 1e-14) end
  de:step(3)
  t.equal(de:result().stats.migrants, 2) -- those that were in flight
  de:step(1000)
  t.equal(de:result().evaluations, 900)
  t.near(de:result().x, {0.5, 2}, 1e-4)
end)

t.case("a truncated or damaged file is an io error, and is left alone", function()
  for position = 1, #original, 997 do
    local flipped = string.char(original:byte(position) ~ 4)
    local damaged = original:sub(1, position - 1) .. flipped .. original:sub(position + 1)
    for _, bytes in ipairs {original:sub(1, position - 1), damaged} do
      t.fails("io", "run.h5", open, bytes)
      t.equal(t.read_file(PATH), bytes)
    end
  end
end)

local crc_table = {}
for byte = 0, 255 do
  local crc = byte
  for _ = 1, 8 do crc = crc >> 1 ~ (crc & 1) * 0xEDB88320 end
  crc_table[byte] = crc
end

---With the right checksum in the first line.
local function sealed(bytes)
  local rest, crc = bytes:find "\n" + 1, 0xFFFFFFFF
  for i = rest, #bytes do crc = crc_table[(crc ~ bytes:byte(i)) & 255] ~ crc >> 8 end
  return ("%s%08x\n%s"):format(bytes:sub(1, rest - 10), crc ~ 0xFFFFFFFF, bytes:sub(rest))
end

local parts = gpuopt.io.load(KEPT)

---The file with one number of a part replaced.
local function forged(name, index, value)
  local numbers = parts[name]:totable()
  local start = assert(original:find(("<" .. ("d"):rep(#numbers)):pack(table.unpack(numbers)), 1, true))
  local at = start + 8 * (index - 1)
  return sealed(original:sub(1, at - 1) .. ("<d"):pack(value) .. original:sub(at + 8))
end

t.case("a well-formed file that no run can have written is an io error", function()
  local side = parts["islands/0"]:get(38)
  local living = parts["members/0"]:get(side * 8 * 7 + 4)
  for _, forgery in ipairs {
    {"run/0", 3, 7, "history"}, {"run/0", 4, 200, "run"}, {"run/0", 14, 0, "run"},
    {"run/0", 14, 7, "history"},
    {"islands/0", 1, 1e4, "run"}, {"islands/0", 2, 5, "islands"}, {"islands/0", 35, 9, "islands"},
    {"islands/0", 35, 3, "islands"}, {"islands/0", 38, 0.5, "islands"}, {"members/0", 4, 24, "members"},
    {"members/0", 1, 0 / 0, "members"}, {"archive/0", 1, -25, "archive"},
    {"genes", 4 * living + 1, 5.1, "genes"},
    {"records", 2, 0.5, "records"}, {"points", 1, 6, "points"}, {"witnesses", 9, 0 / 0, "witnesses"},
    {"migrants", 4, 1 / 0, "migrants"},
  } do
    t.fails("io", "'" .. forgery[4], open, forged(table.unpack(forgery)))
  end
end)

t.case("no forged number leads out of the bounds or the budget", function()
  local values, accepted = {0, 1, 3, 7, -1, 23, 2 ^ 31, 2 ^ 53, 0 / 0}, 0
  for name, count in pairs {["run/0"] = 18, ["islands/0"] = 42, ["members/0"] = 7} do
    for index = 1, count do
      for turn = 0, 2 do
        local budget = turn == 0 and 1500 or 900
        local opened, de = pcall(open, forged(name, index, values[(index + 3 * turn) % #values + 1]),
          {max_evaluations = budget})
        if opened then
          de:step(200)
          assert(de:result().evaluations <= budget or de:result().generations == 6, name .. " " .. index)
          de:free()
          accepted = accepted + 1
        else
          assert(de.kind == "io" or de.kind == "invalid", de)
        end
      end
    end
  end
  assert(accepted > 20)
end)
