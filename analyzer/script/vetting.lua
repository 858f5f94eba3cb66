-- What passes between a user's pattern and the host. The host indexes C arrays by what it finds in its tables, and
-- works on outside the guard. So a pattern gets none of those tables, and the host keeps only plain copies of a
-- pattern's, which no code can change or hide behind. What it keeps counts as the pattern's memory.
local guard = require("guard")
local sandbox = require("sandbox")

local vetting = {}

local DEEPEST = 5 -- no table that the host reads is as deep
local VALUE_BYTES, WAIT_BYTES = 64, 256

---@param value any
---@param depth integer?
---@return any copy without metatables
local function plain(value, depth)
  guard.charge(VALUE_BYTES + (type(value) == "string" and #value or 0))
  if type(value) ~= "table" then
    return value
  end
  local copy, below = {}, (depth or 1) + 1
  for key, item in next, below <= DEEPEST and value or {} do
    copy[plain(key, DEEPEST)] = plain(item, below)
  end
  return copy
end
vetting.plain = plain

local INCOMPLETE = {
  __index = function(_, key)
    error(("this record has no field '%s'"):format(key), 0)
  end,
}

---@param record table
---@return table
local function site_of(record)
  return setmetatable({
    enter_ns = record.enter_ns, leave_ns = record.leave_ns, time_ns = record.time_ns, location = record.location,
    path = record.path, comm = rawget(record, "comm"), first_end_ns = rawget(record, "first_end_ns"),
    first_dependent_end_ns = rawget(record, "first_dependent_end_ns"),
  }, INCOMPLETE)
end

---@param report sw.Report
---@param batch any
---@return sw.Report
function vetting.report(report, batch)
  local add, wait, labels, label_bytes = report.add, report.wait, {}, 0
  local methods = { so_far = report.so_far }

  function methods.add(_, id, path, value, label)
    label = label and tostring(label)
    add(report, id, path, value, label)
    local key = label and batch.location .. " " .. id .. " " .. label
    if key and not labels[key] then -- C keeps it too, and the report's facts once more
      labels[key], label_bytes = true, label_bytes + 3 * (VALUE_BYTES + #key)
      guard.check_kept(label_bytes)
    end
  end

  function methods.wait(_, id, call, ns, cause)
    if type(call) ~= "table" or (cause and type(cause) ~= "table") then
      error("report:wait needs a metric's id, a record, nanoseconds, and perhaps the record of the cause", 0)
    end
    guard.charge(WAIT_BYTES)
    wait(report, id, site_of(call), ns, cause and site_of(cause))
  end

  return sandbox.read_only(methods, "report")
end

---@param results sw.Results
---@return sw.Results
local function results_of(results)
  local fields = { run = plain(results.run) }
  for name in ("total_seconds has total each sums rows causes labels region callpath place"):gmatch("%S+") do
    fields[name] = results[name]
  end
  return sandbox.read_only(fields, "results")
end

---@param row any
---@return any
local function row_of(row)
  return type(row) == "table" and { node = row.node, ranks = row.ranks, threads = row.threads } or row
end

---@param report sw.Verdict
---@return sw.Verdict
local function verdict_of(report)
  local methods = {}

  function methods.finding(_, given)
    local finding = plain(given)
    if type(given) == "table" then
      finding.row, finding.cause = plain(row_of(given.row)), plain(row_of(given.cause))
      assert(not finding.supersedes, "only built-in patterns can use 'supersedes'")
    end
    report:finding(finding)
  end

  function methods.note(_, text)
    report:note(plain(text))
  end

  return sandbox.read_only(methods, "report")
end

---@param findings fun(results: sw.Results, report: sw.Verdict)
---@return fun(results: sw.Results, report: sw.Verdict)
function vetting.findings(findings)
  return function(results, report)
    findings(results_of(results), verdict_of(report))
  end
end

return vetting
