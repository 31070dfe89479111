-- runs: cpu:1,3 cuda:1
-- CSV as people save it. tests/output compares the numbers with Python's.
local gpuopt, t = require "gpuopt", require "harness"
local read_csv, write_csv = gpuopt.io.read_csv, gpuopt.io.write_csv

local function read(text, options)
  if gpuopt.rank == 0 then t.write_file("table.csv", text) end
  return read_csv("table.csv", options)
end

local function refuses(pattern, text, options) t.fails("invalid", pattern, read, text, options) end

local function written(...)
  write_csv("table.csv", ...)
  return gpuopt.comm:broadcast(gpuopt.rank == 0 and t.read_file "table.csv" or "", 0)
end

local function utf16(text, order)
  local units = {}
  for _, code in utf8.codes("\u{FEFF}" .. text) do units[#units + 1] = string.pack(order .. "I2", code) end
  return table.concat(units)
end

---Like pairs, in an order that all ranks share.
local function sorted(entries)
  local keys = {}
  for key in pairs(entries) do keys[#keys + 1] = key end
  table.sort(keys)
  return coroutine.wrap(function()
    for _, key in ipairs(keys) do coroutine.yield(key, entries[key]) end
  end)
end

local clean, values, names = "a,b€\n1.5,-2\n1234.25,0.004\n", {{1.5, -2}, {1234.25, 0.004}}, {"a", "b€"}

t.case("the same table in many forms", function()
  for form, text in sorted {
    clean = clean,
    ["byte order mark"] = "\u{FEFF}" .. clean,
    CRLF = clean:gsub("\n", "\r\n"),
    CR = clean:gsub("\n", "\r"),
    ["CR CR LF"] = clean:gsub("\n", "\r\r\n"),
    ["no last line end"] = clean:sub(1, -2),
    ["UTF-16 LE with tabs"] = utf16(clean:gsub(",", "\t"), "<"),
    ["UTF-16 BE"] = utf16(clean, ">"),
    ["Windows-1252"] = clean:gsub("€", "\x80"),
    semicolons = clean:gsub(",", ";"),
    bars = clean:gsub(",", " | "),
    spaces = "  a   b€\n 1.5  -2 \n1234.25\t0.004\n",
    ["decimal commas"] = "a;b€\n1,5;-2\n1.234,25;0,004\n",
    ["quoted decimal commas"] = 'a,b€\n"1,5",-2\n"1234,25","0,004"\n',
    thousands = 'a,b€\n1.5,-2\n"1,234.25",4E-3\n',
    ["French thousands"] = "a;b€\n1,5;\u{2212}2\n1\u{202F}234,25;0,004\n",
    ["percent and currency"] = "a;b€\n$1.50;(2.00)\n1'234.25 €;0.4%\n",
    ["declared separator"] = "sep=;\n" .. clean:gsub(",", ";"),
    quotes = clean:gsub("[^,\n]+", '"%0"'),
    padding = clean:gsub(",", " , "),
    title = "Returns\n" .. clean,
    ["padded titles"] = '"Returns, daily",\nin 2024,\n,\n' .. clean,
    ["wide title"] = "Returns, daily\n\n" .. clean,
    ["title with another separator"] = "Returns, 2023, 2024\na;b€\n1,5;-2\n1234,25;0,004\n",
    ["blank rows"] = "\n\na,b€\n\n1.5,-2\n , \n1234.25,0.004\n,\n\n",
    ["trailing separators"] = clean:gsub("\n", ",,\n"),
    ["leading separators"] = clean:gsub("[^\n]+", ",%0"),
    ["NumPy's header"] = "# made today\n# " .. clean,
    Markdown = "```csv\n" .. clean .. "```\n",
    ["trailing minus"] = clean:gsub("%-2", "2-"),
    footnote = clean .. "\nSource: the exchange\n",
  } do
    local data = read(text)
    t.equal({data:totable(), data.names, data.index}, {values, names}, form)
  end
end)

t.case("a converter that the system lacks is named, and the file is not blamed", function()
  if gpuopt.ranks > 1 then return end
  t.write_file("gconv-modules", "alias UTF-16// NONE//\nalias WINDOWS-1252// NONE//\n")
  local texts = {["UTF%-16"] = utf16(clean, "<"), ["Windows%-1252"] = clean:gsub("€", "\x80")}
  for encoding, text in pairs(texts) do
    t.write_file("table.csv", text)
    local run = t.script('require("gpuopt").io.read_csv "table.csv"', {environment = "GCONV_PATH=."})
    t.match(run.err, "iconv cannot load a converter for " .. encoding)
  end
end)

t.case("no header, one column, no rows", function()
  local data = read "1,2\n3,4\n"
  t.equal({data:totable(), data.names}, {{{1, 2}, {3, 4}}})
  t.equal(read "close price\n1.234\n2.345\n", {{1.234}, {2.345}})
  t.equal(read("a;b\n").shape, {0, 2})
  t.equal(read "inf,-Infinity\n", {{math.huge, -math.huge}})
end)

t.case("row labels", function()
  for text, index in sorted {
    ["date,a\n2024-01-31,1\n2024-02-01,2\n"] = {"2024-01-31", "2024-02-01"},
    ["Datum;a\n31.01.2024;1\n01.02.2024;2\n"] = {"31.01.2024", "01.02.2024"},
    ["a,when\n1,31 Jan 2024\n2,1 Feb 2024\n"] = {"31 Jan 2024", "1 Feb 2024"},
    ["Date,a\n20240131,1\n20240201,2\n"] = {"20240131", "20240201"},
    [",a\n0,1\n1,2\n"] = {"0", "1"},
    ['"","a"\n"x ""1""",1\n"two\nlines",2\n'] = {'x "1"', "two\nlines"},
  } do
    local data = read(text)
    t.equal({data:totable(), data.names, data.index}, {{{1}, {2}}, {"a"}, index}, text)
  end
  t.equal(read("2024-01-31,1\n2024-02-01,2\n").index, {"2024-01-31", "2024-02-01"})
  t.equal(read(",0,1\n0,5,6\n").names, {"0", "1"})
  t.equal(read(",a\n0,1\n", {index = false}), {{0, 1}})
end)

t.case("chosen columns", function()
  local text = "id,kind,a,b,a\n7,x,1,2,5\n8,y,3,4,6\n"
  local data = read(text, {columns = {"b", 3}, index = "id"})
  t.equal({data:totable(), data.names, data.index}, {{{2, 1}, {4, 3}}, {"b", "a"}, {"7", "8"}})
  refuses("line 2: 'x' in column 2 %('kind'%) is not a number.*`columns`", text)
  refuses("no column is named 'B'; choose from 'id', 'kind'", text, {columns = {"B"}})
  refuses("columns 3 and 5 are both named 'a'", text, {columns = {"a"}})
  refuses("no column 6", text, {index = 6})
  refuses("no header to find 'a'", "1,2\n", {columns = {"a"}})
end)

t.case("missing values", function()
  local text = "date,a,b\nMon,NA,1\nTue,2,3\nWed,4,\nThu,#N/A,-\n"
  refuses("line 2: the value in column 2 %('a'%) is missing.*\"drop\"", text)
  local dropped, kept = read(text, {missing = "drop"}), read(text, {missing = "nan"})
  t.equal({dropped:totable(), dropped.index}, {{{2, 3}}, {"Tue"}})
  t.equal(gpuopt.map(function(x) return x ~= x and 0 or x end, kept), {{0, 1}, {2, 3}, {4, 0}, {0, 0}})
  t.equal(read(text, {missing = "drop", columns = {"b"}}), {{1}, {3}})
  t.equal(read("a,b\n-999,1\n2,k.A.\n3,4\n", {missing = "drop", na = {"-999", "k.A."}}), {{3, 4}})
  refuses("line 2: every row .* `columns`", "a,b\n1,\n2,\n", {missing = "drop"})
  t.equal(read('a\n1\n""\n2\n', {missing = "nan"}).shape, {3, 1})
end)

t.case("what could be read two ways needs an option", function()
  refuses("line 2: '1.234' may be .*decimal =", "a;b\n1.234;5\n")
  t.equal(read("a;b\n1.234;5\n", {decimal = ","}), {{1234, 5}})
  t.equal(read("a;b\n1.234;5\n", {decimal = "."}), {{1.234, 5}})
  refuses("line 2: '1,234' may be", 'a,b\n"1,234",5\n')
  refuses("line 1: 'x' fills 1 cell, .*skip = 1.*decimal", "x\n1,5\n2,5\n")
  t.equal(read("x\n1,5\n2,5\n", {decimal = ","}), {{1.5}, {2.5}})
  t.equal(read("x\n1,5\n2,5\n", {skip = 1}), {{1, 5}, {2, 5}})
  for _, header in ipairs {"0,1", "2023,2024", "a,7", '"3","7"'} do
    refuses("line 1: .* may be names or values", header .. "\n0.5,2\n")
    t.equal(read(header .. "\n0.5,2\n", {header = true}), {{0.5, 2}})
  end
  refuses("may be names or values", "date,1,5\n2024-01-31,3,4\n")
  t.equal(read("0,1\n0.5,2\n", {header = false}), {{0, 1}, {0.5, 2}})
end)

t.case("rows that start with a hash", function()
  local data = read "## made by hand\n####\nid,a\n#12,1\n## part 2\n##13,2\n########\n# note\n#14,3\n"
  t.equal({data:totable(), data.index}, {{{1}, {2}, {3}}, {"#12", "##13", "#14"}})
  t.equal(read "## step 1\n1 2\n### step 2 ###\n3 4\n", {{1, 2}, {3, 4}})
  for _, text in ipairs {"a,b\n1,2\n####,3\n", "a,b\n1,2\n3,####\n", "a,b\n1,2\n####,####\n",
    "a,b\n1,2\n####,\n", "a\n1\n####\n2\n", "a b\n1 2\n#### 3\n", "date,a\n\n########,1\n",
    "date;a\n31.01.2024;1\n######## ;2\n02.02.2024;3\n"} do
    refuses("line 3: column %d .* shows ####.*widen", text)
  end
  refuses("line 1: a cell shows ####", "####,####\n1,2\n")
  t.equal(read("a,b\n1,2\n####,3\n", {na = {"####"}, missing = "drop"}), {{1, 2}})
  refuses("line 3: '#2024%-02%-01' may start a row or a comment", "date,a\n2024-01-31,1\n#2024-02-01,2\n")
end)

t.case("summaries are not data", function()
  local dated, named = "day,a\n2024-01-31,1\n2024-02-01,2\n", "who,a\nAnn,1\nEve,2\n"
  for _, rest in ipairs {"Total,3", "Mean,1.5\nStd. dev.:,0.7\nMin,1\nMax,2", ",3", "\n,1.5\n,0.7",
    "Grand Total,3", "Average,1.5\n\nSource: the exchange", "Total 2024,3", "Median,"} do
    for _, top in ipairs {dated, named} do
      refuses("line [45]: the row .* looks like a summary.*rows = 2,", top .. rest)
      t.equal(read(top .. rest, {rows = 2}), {{1}, {2}})
    end
  end
  refuses("line 4: the row 'Volatilité' looks like", dated .. "Volatilité,0.7\n")
  refuses("line 4: the row 'VaR 95' looks like", dated .. "VaR 95,0.7\n")
  refuses("line 4: the row 'Mean'", dated .. "Mean,1.5\n25%,1.25\n")
  refuses("line 4: the row 'Mean'", named .. "Mean,1.5\nSharpe,2\n")
  refuses("line 2: .* summary above the data", "day,a\nTotal,1\n2024-01-31,1\n")
  refuses("line 4: the row 'Mean' .*delete it", dated .. "Mean,1.5\n2024-03-01,4\n")
  refuses("line 4: the row 'Total'", '"","a"\n"x",1\n"y",2\n"Total",3\n')
  refuses("line 4: the row 'Std. dev.'", named .. "Std. dev.,3\n")
  refuses("line 4: the row 'Max'", named .. "Max,2\nMin,1\n")
  refuses("line 4: the row 'Total'", named .. "Total,3\n")
  refuses("line 4: the row 'Mean'.*rows = 2", "id,a\n7,1\n8,2\nMean,1.5\n")
  refuses("line 4: the row 'Mean'", "id,a\n7,1\n8,2\nMean,1.5\n", {columns = {"a"}})
  t.equal(read(dated .. "Total,3\n", {rows = 3}), {{1}, {2}, {3}})
  for _, text in ipairs {"who,a\nAnn,1\nMax,2\nEve,3\n", "of,a\nmean,1\nstd,2\nmax,3\n",
    "group,a\nx,1\n,2\n,3\ny,4\n,5\n"} do
    t.equal(read(text).shape[1], t.count(text, "\n") - 1, text)
  end
end)

t.case("R's header is one cell short", function()
  for text, index in sorted {
    ['"a" "b"\n"1" 1.5 2\n"2" 3 4\n'] = {"1", "2"},
    ['"a";"b"\n"x y";1,5;2\n"z";3;4\n'] = {"x y", "z"},
    ['Title\n"a","b"\n"7",1.5,2\n"3",3,4\n'] = {"7", "3"},
    ["a\tb\nx\t1.5\t2\ny\t3\t4\n"] = {"x", "y"},
    ["a b\n1 1.5 2\n2 3 4\n"] = {"1", "2"},
  } do
    local data = read(text)
    t.equal({data:totable(), data.names, data.index}, {{{1.5, 2}, {3, 4}}, {"a", "b"}, index}, text)
  end
  t.equal(read('"x"\n"1" 5\n"2" 6\n', {columns = {"x"}}), {{5}, {6}})
  t.equal(read('Title\n"a" "b"\n"1" 5 6\n', {skip = 1}), {{5, 6}})
  refuses("line 1: 'a,b' fills 2 cells.*header = true and index = 1", "a,b\n7,1,2\n9,3,4\n")
  t.equal(read("a,b\n7,1,2\n9,3,4\n", {header = true, index = 1}), {{1, 2}, {3, 4}})
  refuses("line 1: 'date,a' fills 2 cells", "date,a\n2024-01-31,1,2\n2024-02-01,3,4\n")
end)

t.case("a guess that leaves something out is announced", function()
  if gpuopt.ranks > 1 then return end
  local cases = {
    {",a\n0.5,1\n0.7,2\n", "line 2: column 1 is read as row labels, though '0.5'"},
    {",a\n0,1\n5,2\n", "line 3: column 1 .* '5'"},
    {"datum,a\n310,1\n295,2\n", "line 2: column 1 .* '310'"},
    {"x,a\n1.5D+03,1\n2.5D+03,2\n", "line 2: column 1 .* '1.5D%+03'"},
    {"x,a\nUSD 12,1\nUSD 13,2\n", "line 2: column 1 .* 'USD 12'"},
    {"x,a\n１２,1\n", "line 2: column 1 .* '１２'"},
    {",d,a\n0,x,1\n", "line 1: column 1 has no name and is read as values", options = "{index = 2}"},
    {"a,x\n1,3/4\n2,1/2\n", "line 2: column 2 .* '3/4'"},
    {"id,a\nx,1\n# 12,2\n", "line 3: '# 12,2' .* comments"},
    {"####\n3\n", "line 1: '####' .* comments"},
    {"# 1,2\n3,4\n", "line 1: '# 1,2' .* comments"},
    {"a\tb\nx\t1\t2\n", "line 1: 'a b' is one cell short"},
    {",a\n0,1\n1,2\n"},
    {'"a" "b"\n"7" 1 2\n"3" 3 4\n'},
    {"Date,a\n20240131,1\n# checked, twice\n20240201,2\n"},
    {"t,a\n2024-01-31T09:30:00Z,1\n1/2/24,2\n9:30,3\n2024Q1,4\n31-Jan-24,5\n2024-02,6\n"},
  }
  local calls = {}
  for i, case in ipairs(cases) do
    t.write_file(i .. ".csv", case[1])
    calls[i] = ("require 'gpuopt'.io.read_csv('%d.csv', %s)"):format(i, case.options or "{}")
  end
  local run = t.script(table.concat(calls, "\n"))
  t.equal(run.code, 0, run.err)
  for i, case in ipairs(cases) do
    local warning = run.err:match("warning[^\n]*'" .. i .. "%.csv', ([^\n]*)")
    if case[2] then t.match(warning or "", case[2]) else t.equal(warning, nil, case[1]) end
  end
end)

t.case("faults name their line", function()
  refuses("line 4: the row has 1 of the table's 2 cells", "a,b\r\n1,2\r\n\r\n3\r\n", {missing = "nan"})
  refuses("line 2: the row has 1 of the table's 2 cells; [^=]*$", "a,b\n1\n2,3\n4,5\n")
  refuses("line 3: the row has 3 cells", "a,b\n1,2\n3,4,5\n6,7\n")
  refuses("line 3: '2.5' .* mark ',' of line 2", "a;b\n1,5;2\n2.5;3\n")
  refuses("line 3: a quote is opened", 'a,b\nx,1\n"y,2\nz,3\n')
  refuses("line 3: a quote is opened", 'a,b\nx,1\n"y,2\n"z,3\n')
  refuses("line 2: 'kg'.*`subheaders`", "a,b\nkg,m\n1,2\n")
  t.equal(read("a,b\nkg,m\n1,2\n", {subheaders = 1}).names, {"a", "b"})
  refuses("line 1: 'a,b' fills 2 cells, but line 2 fills 3", "a,b\n1,2,3\n4,5,6\n", {header = true})
  refuses("line 2: '12 kg'", "a,b\n12 kg,1\n13 kg,2\n")
  refuses("line 302: .* has the number '5'", "a,b\n" .. ("void,1\n"):rep(300) .. "5,2\n")
  for _, cell in ipairs {"1e999", "0x10", "1.2.3", "1e", "--1", "1 2", "12,34,5", "(1", ("1"):rep(401)} do
    refuses("line 3: .* is not a number", "a;b\n1;2\n3;" .. cell .. "\n")
  end
  refuses("line 2: a quote is opened", 'Title\na,"b\n1,2\n', {skip = 1})
  t.equal(read('# "an open quote\n1\n2\n').names, nil)
  refuses("is empty", "\n\n")
  t.fails("io", "'absent.csv': No such file", read_csv, "absent.csv")
  t.fails("io", "Is a directory", read_csv, ".")
  t.fails("io", "workbook", read, "PK\3\4\20\0")
  t.fails("io", "not UTF%-16 text at byte 3", read, "\xFF\xFE\0\xD8a\0")
end)

t.case("what is written", function()
  t.equal(written {{0, 1}, {0.1, -1e-7}, {0 / 0, 1 / 0}}, "0.0,1.0\n0.1,-1.0e-7\nNaN,Inf\n")
  local data = gpuopt.array({{1, 2}}, {names = {"=SUM(A1)", "a;@b"}, index = {"-x"}})
  t.equal(written(data, {index = "date"}), "date,\"'=SUM(A1)\",\"a;'@b\"\n'-x,1.0,2.0\n")
  write_csv("field.csv", gpuopt.grid {cells = {2, 3}}:field {1, 2, 3, 4, 5, 6})
  t.equal(read_csv "field.csv", {{1, 3, 5}, {2, 4, 6}})
  t.fails("invalid", "3%-dimensional", write_csv, "table.csv", gpuopt.zeros {2, 2, 2})
  t.fails("io", "create its folder", write_csv, "absent/table.csv", data)
end)

t.case("any names and labels read back", function()
  for _, index in ipairs {{"2024-01-31", "later"}, {"1", "x2"}, {"Sum", "1"}, {"x", "Max"},
    {"x", ""}, {"x", "####"}} do
    write_csv("table.csv", gpuopt.array({{1}, {2}}, {index = index}))
    t.equal(read_csv("table.csv").index, index)
  end
  local texts = {"", " ", "'", "=1+1", "'=1", "''+1", " -1", "\t@x", "\r=1", "＝1", "2024", "0", "NA", "'NA",
    "a,b", 'a"b', '"', "a\r\nb", "a;=b", "a;'=b", "# a", "#", "sep=;", "Total", "date",
    "\u{FEFF}a", "\x1A", "\u{A0}\t-", "'s", "1,5"}
  for _, text in ipairs(texts) do
    for _, index in ipairs {false, {text, text}} do
      for _, rows in ipairs {{{0}, {1}}, {{0, 0.125}, {1, 2.125}}} do
        local labels = {text, #rows[1] > 1 and text or nil}
        write_csv("table.csv", gpuopt.array(rows, {names = labels, index = index or nil}))
        local data = read_csv "table.csv"
        t.equal({data:totable(), data.names, data.index or false}, {rows, labels, index}, text)
      end
    end
  end
end)
