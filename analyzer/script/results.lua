-- After the replay: lets patterns read the cube, derive metrics and state findings, and assembles the report.
local ffi = require("ffi")
local sandbox = require("sandbox")

local results = {}

-- A rank or thread belongs to a row if it has at least this part of what the most affected one has.
local RANK_SHARE = 0.2

---@param desk any
---@param node integer
---@return sw.Region
local function view_region(desk, node)
  desk.view_node(desk, node)
  local view = desk.node
  assert(view.name ~= nil, "there is no such call path")
  return {
    name = ffi.string(view.name),
    paradigm = ffi.string(view.paradigm),
    role = ffi.string(view.role),
    file = ffi.string(view.file),
    line = view.begin_line,
    call_file = ffi.string(view.call_file),
    call_line = view.call_line,
    parent = view.parent >= 0 and view.parent or nil,
  }
end

---@param desk any
---@param series integer
---@return fun(): integer?, integer?, number?
local function cells_of(desk, series)
  local index = -1
  return function()
    index = index + 1
    if desk.view_cell(desk, series, index) then
      return desk.cell.node, desk.cell.location, desk.cell.value
    end
  end
end

---@param values table<integer, number> by rank or thread
---@return integer[]
local function main_ones(values)
  local largest, numbers = 0, {}
  for _, value in pairs(values) do
    largest = math.max(largest, value)
  end
  for number, value in pairs(values) do
    numbers[#numbers + 1] = value >= RANK_SHARE * largest and number or nil
  end
  table.sort(numbers)
  return numbers
end

---@param desk any
---@param series integer
---@return fun(): integer?, number? the node and the sum of each row that is not empty
local function sums_of(desk, series)
  local index = -1
  return function()
    index = index + 1
    if desk.view_row(desk, series, index) then
      return desk.row.node, desk.row.sum
    end
  end
end

---Most rows are never asked for their ranks and threads, which takes a look at every cell.
---@param desk any
---@param series integer
---@param facts table
---@return table
local function places_on_demand(desk, series, facts)
  return {
    __index = function(row, key)
      if key ~= "ranks" and key ~= "threads" then
        return nil
      end
      local ranks, threads = {}, {}
      for node in sums_of(desk, series) do
        for index = desk.row.first, node == row.node and desk.row.first + desk.row.count - 1 or -1 do
          desk.view_cell(desk, series, index)
          local location, value = desk.cell.location + 1, desk.cell.value
          local rank, thread = facts.ranks[location], facts.threads[location]
          ranks[rank], threads[thread] = (ranks[rank] or 0) + value, (threads[thread] or 0) + value
        end
      end
      row.ranks, row.threads = rawget(row, "ranks") or main_ones(ranks), rawget(row, "threads") or main_ones(threads)
      return row[key]
    end,
    __metatable = false,
  }
end

---@param desk any
---@param series integer
---@param limit integer
---@param facts table
---@return sw.Row[]
local function rows_of(desk, series, limit, facts)
  local rows, places = {}, places_on_demand(desk, series, facts)
  for node, sum in sums_of(desk, series) do
    rows[#rows + 1] = setmetatable({ node = node, value = sum }, places)
  end
  table.sort(rows, function(a, b)
    return a.value > b.value or (a.value == b.value and a.node < b.node)
  end)
  for i = #rows, math.max(limit, 0) + 1, -1 do
    rows[i] = nil
  end
  return rows
end

---@param desk any
---@param catalogue sw.Catalogue
---@param facts table
---@return table
local function new_results(desk, catalogue, facts)
  local function metric_of(id)
    return catalogue.by_id[id] or error(("there is no metric '%s'"):format(tostring(id)), 0)
  end
  local methods = { run = facts.run, metrics = catalogue.metrics, nodes = facts.nodes, locations = #facts.ranks }
  methods.counters = {}
  for i, counter in ipairs(facts.counters or {}) do
    methods.counters[i] = {
      name = counter.name, unit = counter.unit,
      each = function()
        return cells_of(desk, counter.series)
      end,
    }
  end

  function methods.has(_, id)
    return catalogue.by_id[id] ~= nil
  end

  function methods.each(_, id)
    return cells_of(desk, metric_of(id).number)
  end

  function methods.sums(_, id)
    return sums_of(desk, metric_of(id).number)
  end

  function methods.total(_, id)
    local total = 0
    for _, sum in sums_of(desk, metric_of(id).number) do
      total = total + sum
    end
    return total
  end

  function methods.rows(_, id, limit)
    return rows_of(desk, metric_of(id).number, limit or 20, facts)
  end

  function methods.causes(_, id, node, limit)
    for i, class in ipairs(facts.classes) do
      if class.metric == id and class.node == node then
        return rows_of(desk, -i, limit or 20, facts)
      end
    end
    return {}
  end

  function methods.labels(_, id)
    local sums, scale = {}, metric_of(id).unit == "sec" and 1e9 or 1
    for _, entry in ipairs(facts.labels) do
      if entry.metric == id then
        sums[entry.label] = entry.value / scale
      end
    end
    return sums
  end

  function methods.place(_, location)
    return assert(facts.ranks[location + 1], "there is no such location"), facts.threads[location + 1]
  end

  function methods.master(_, location)
    local master = facts.masters and facts.masters[location + 1]
    return master and master >= 0 and master or nil
  end

  function methods.region(_, node)
    return view_region(desk, node)
  end

  function methods.callpath(_, node)
    local names, ordered = {}, {}
    while node do
      local region = view_region(desk, node)
      names[#names + 1], node = region.name, region.parent
    end
    for i = #names, 1, -1 do
      ordered[#ordered + 1] = names[i]
    end
    return ordered
  end

  function methods.add(_, id, node, location, value)
    local inside = node >= 0 and node < facts.nodes and location >= 0 and location < #facts.ranks
    assert(inside and value - value == 0, "a cell needs a call path, a location and a finite value")
    desk.add_cell(desk, metric_of(id).number, node, location, value)
  end

  function methods.define(_, given)
    local metric = { id = given.id, name = given.name, unit = given.unit, parent = given.parent }
    metric.measured = given.measured
    metric.number = desk.add_metric(desk, given.id, given.name, given.description, given.unit,
      given.parent and metric_of(given.parent).number or -1)
    catalogue.by_id[metric.id] = metric
    table.insert(catalogue.metrics, metric)
  end

  return methods
end

local FINDING = {
  id = "string!",
  seconds = "number!",
  text = "string!",
  title = "string",
  advice = "string",
  row = "table",
  cause = "table",
  supersedes = "function?",
}

---@param reader sw.Results
---@param row sw.Row
---@param out table
---@return table out
local function add_place(reader, row, out)
  local region = reader:region(row.node)
  local own = region.paradigm == "user" and region.role ~= "gap" and region.line > 0
  local file, line = own and region.file or region.call_file, own and region.line or region.call_line
  out.callpath, out.ranks = reader:callpath(row.node), row.ranks or {}
  out.threads = reader.run.threads > reader.run.processes and row.threads or nil
  out.file, out.line = line > 0 and file or nil, line > 0 and line or nil
  return out
end

---@param reader sw.Results
---@param document table
---@return sw.Verdict
local function new_verdict(reader, document)
  local methods = {}

  function methods.finding(_, given)
    sandbox.check("a finding", given, FINDING)
    assert(given.seconds >= 0 and given.seconds < math.huge, "a finding's seconds must be finite and not negative")
    local finding = {
      id = given.id,
      title = given.title or given.id,
      text = given.text,
      advice = given.advice or "",
      seconds = given.seconds,
      share = document.total_seconds > 0 and math.min(given.seconds / document.total_seconds, 1) or 0,
      callpath = {},
      ranks = {},
      given = given,
      position = #document.findings,
    }
    finding.cause = given.cause and add_place(reader, given.cause, {})
    table.insert(document.findings, given.row and add_place(reader, given.row, finding) or finding)
  end

  function methods.note(_, text)
    assert(type(text) == "string", "a note must be a string")
    table.insert(document.notes, text)
  end

  return sandbox.read_only(methods, "report")
end

---@param findings table[]
---@return table[] those that no more specific one supersedes, largest first
local function rank(findings)
  local kept, specific = {}, {}
  for _, finding in ipairs(findings) do
    specific[#specific + 1] = finding.given.supersedes and finding or nil
  end
  for _, finding in ipairs(findings) do
    local superseded = false
    for _, other in ipairs(specific) do
      superseded = superseded or other ~= finding and other.given.supersedes(finding.given)
    end
    kept[#kept + 1] = not superseded and finding or nil
  end
  table.sort(kept, function(a, b)
    return a.seconds > b.seconds or (a.seconds == b.seconds and a.position < b.position)
  end)
  for _, finding in ipairs(kept) do
    finding.position, finding.given = nil, nil
  end
  return kept
end

---@param desk any
---@param catalogue sw.Catalogue
---@param facts table
---@return table
function results.conclude(desk, catalogue, facts)
  local methods = new_results(desk, catalogue, facts)
  local reader = sandbox.read_only(methods, "results")
  local document = { findings = {}, notes = {}, total_seconds = 0 }
  local function call_all(step, ...)
    for _, loaded in ipairs(catalogue.patterns) do
      sandbox.running = loaded.path
      if loaded.pattern[step] then
        loaded.pattern[step](reader, ...)
      end
    end
  end
  if not facts.run.source then -- a stored cube has its derived metrics
    call_all("derive")
  end
  methods.add, methods.define = nil, nil
  call_all("summary", document)
  methods.total_seconds = document.total_seconds
  call_all("findings", new_verdict(reader, document))
  document.findings = rank(document.findings)
  call_all("verdict", document)
  return document
end

return results
