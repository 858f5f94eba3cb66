-- Every metric with advice, a user's too, becomes a finding at each call path where it matters.
local words = require("lib.words")

local PATH_SHARE = 0.02 -- of the run: less than this at one call path is not worth a finding
local REST_SHARE = 0.05 -- unless many such call paths add up to this
local CAUSE_SHARE = 0.15 -- of a wait: a smaller cause does not explain it
local ROWS = 50

local SLOW_MPI = "The partners are held up inside MPI, not by work of their own: send fewer or smaller messages there, "
  .. "and give each rank a core of its own."

local SLOW_START = "The ranks left MPI_Init at different times. That happens once: record a longer run."

local uses = {} -- by name: how many call paths end in the region

---A helper that is called from several places says less than its caller does.
---@param results sw.Results
---@param node integer of the delay
---@param waiting integer the node of the wait
---@return integer
local function telling_node(results, node, waiting)
  if not uses[results:region(node).name] then
    for other = 0, results.nodes - 1 do
      local name = results:region(other).name
      uses[name] = (uses[name] or 0) + 1
    end
  end
  local shared, above = {}, results:region(waiting).parent
  while above do
    shared[above], above = true, results:region(above).parent
  end
  while true do
    local region = results:region(node)
    local caller = region.parent
    local is_helper = region.role == "function" and region.paradigm == "user" and uses[region.name] > 1
    if not caller or shared[caller] or not is_helper then
      return node
    end
    node = caller
  end
end

---@param results sw.Results
---@param cause sw.Row
---@param row sw.Row of the wait
---@return string place, sw.Row cause
local function name_cause(results, cause, row)
  local node = telling_node(results, cause.node, row.node)
  local text = words.place(results, node)
  if node ~= cause.node then
    text = text .. ", calling " .. words.place(results, cause.node)
  end
  return text, { node = node, ranks = cause.ranks, value = cause.value }
end

---@param results sw.Results
---@param id string
---@param row sw.Row
---@return string clause, sw.Row? cause
local function because(results, id, row)
  local causes, explained, polling = {}, 0, {}
  for node in results:each("mpi_poll_wait") do
    polling[node] = true
  end
  for _, cause in ipairs(results:causes(id, row.node, ROWS)) do
    causes[#causes + 1] = not polling[cause.node] and cause or nil -- polls that found nothing are no work
    explained = explained + cause.value
  end
  local first, second = causes[1], causes[2]
  if not first then
    return "", nil
  end
  local place, cause = name_cause(results, first, row)
  local subject = words.ranks(first.ranks, "spend")
  local text = subject .. " longer in " .. place
  if first.value < CAUSE_SHARE * row.value then
    return "; no single delay explains much of it, and the largest is that " .. text, cause
  elseif second and second.value >= CAUSE_SHARE * row.value and second.value >= first.value / 2 then
    local other = words.ranks(second.ranks, "spend")
    text = text .. (other == subject and " and in " or ", and " .. other .. " longer in ")
      .. name_cause(results, second, row)
  elseif first.value < explained / 2 then
    text = text .. ", among smaller delays"
  end
  return " because " .. text, cause
end

---@param results sw.Results
---@param report sw.Verdict
---@param metric sw.Metric
---@param row sw.Row
---@param seconds number
---@param others integer call paths that are counted with this one
local function state(results, report, metric, row, seconds, others)
  local clause, cause = because(results, metric.replaces or metric.id, row)
  local place = words.place(results, row.node)
  local verb = (metric.wait or metric.replaces) and "wait" or "spend"
  local advice, region = metric.advice, cause and results:region(cause.node)
  if region and region.paradigm == "mpi" and not metric.by_user then
    advice = region.name:find("^MPI_Init") and SLOW_START or SLOW_MPI
  end
  report:finding({
    id = metric.finding or metric.id, title = metric.name, advice = advice, seconds = seconds,
    row = row, cause = cause,
    text = ("%s %s of the run in %s%s%s"):format(
      words.ranks(row.ranks, verb), words.percent(seconds / results.total_seconds), place,
      others > 0 and " and at " .. words.count(others, "other call path") or "", clause),
  })
end

---@param results sw.Results
---@param report sw.Verdict
---@param metric sw.Metric
---@param taken table<string, table<integer, number>> by metric and node: what a more specific finding has explained
local function find(results, report, metric, taken)
  local total, own = results.total_seconds, taken[metric.id] or {}
  local rest, small, general = results:total(metric.id), {}, {}
  for _, row in ipairs(metric.replaces and results:rows(metric.replaces, math.huge) or {}) do
    general[row.node] = row.value
  end
  for _, row in ipairs(results:rows(metric.id, math.huge)) do
    local seconds = row.value - (own[row.node] or 0)
    if seconds < PATH_SHARE * total or seconds < (general[row.node] or 0) / 2 then
      small[#small + 1] = seconds > 0 and row or nil
      rest = rest - (row.value - seconds)
    else
      state(results, report, metric, row, seconds, 0)
      rest = rest - row.value
      if metric.replaces then
        taken[metric.replaces] = taken[metric.replaces] or {}
        taken[metric.replaces][row.node] = seconds
      end
    end
  end
  if not metric.replaces and small[1] and rest >= REST_SHARE * total then
    state(results, report, metric, small[1], rest, #small - 1)
  end
end

---@type sw.Pattern
return {
  description = "Which waits matter? States a finding for each call path that loses 2 % of the run or more to one.",
  findings = function(results, report)
    local taken = {}
    for _, specific in ipairs({ true, false }) do
      for _, metric in ipairs(results.metrics) do
        local rankable = metric.unit == "sec" and (metric.advice or metric.wait) and results.total_seconds > 0
        if rankable and (metric.replaces ~= nil) == specific then
          find(results, report, metric, taken)
        end
      end
    end
  end,
}
