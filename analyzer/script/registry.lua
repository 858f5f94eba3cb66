-- Loads and checks the patterns, and joins their metrics into one tree.
local guard = require("guard")
local marks = require("marks")
local ratios = require("ratios")
local sandbox = require("sandbox")
local vetting = require("vetting")

local registry = {}

---@class sw.Loaded
---@field path string
---@field id string
---@field chunk function gives a fresh copy of the pattern
---@field pattern table
---@field built_in boolean
---@field borrows boolean gets the batch's own records instead of copies
---@field shared boolean one copy serves all locations

---@class sw.Catalogue
---@field patterns sw.Loaded[]
---@field metrics table[] in the order of their tree, each with its `number`
---@field ratios table[]
---@field by_id table<string, table>
---@field wanted integer

-- "?" marks what only the built-in patterns use, and "*" what others are refused.
local PATTERN = {
  description = "string",
  metrics = "table|function",
  probes = "table",
  findings = "function",
  explain_hang = "function?*",
  derive = "function?*",
  summary = "function?*",
  verdict = "function?*",
  needs_causes = "boolean?",
  borrows = "boolean?",
  stateless = "boolean?",
  sifted = "boolean?",
  after_polls = "boolean?",
}
local METRIC = {
  id = "string!",
  name = "string",
  description = "string",
  parent = "string",
  unit = "string",
  sum = "boolean",
  wait = "string|boolean",
  advice = "string",
  ratio = "table",
  order = "number?",
  aside = "boolean?",
  held = "boolean?",
  idle = "boolean?*",
  quiet = "boolean?",
  delay = "string?",
  replaces = "string?",
  finding = "string?",
  part = "string?*",
  part_of = "string?*",
}
local UNITS = { sec = true, occ = true, bytes = true }
local WAITS = { pair = true, rooted = true, all = true }
local PATIENCE = 10 -- findings go through a whole cube, and may take that many times as long as a batch
local MOST_METRICS = 500 -- in a user's file

---@param catalogue sw.Catalogue
---@param loaded sw.Loaded
---@param what string
---@param given any
local function add_metric(catalogue, loaded, what, given)
  sandbox.check(what, given, METRIC, not loaded.built_in)
  local metric = { name = given.id, description = "", unit = "sec", order = 50 }
  for name, value in pairs(given) do
    metric[name] = value
  end
  metric.wait = metric.wait == true and "pair" or metric.wait or nil
  metric.pattern, metric.path, metric.position = loaded.id, loaded.path, #catalogue.metrics
  metric.by_user = not loaded.built_in
  if catalogue.by_id[metric.id] and catalogue.by_id[metric.part_of] then
    local other = catalogue.by_id[metric.id]
    sandbox.running = other.by_user and other.path or catalogue.by_id[metric.part_of].path
    error(("the id %s is needed for the causes of %s, but is taken"):format(metric.id, metric.part_of), 0)
  elseif catalogue.by_id[metric.id] then
    error(("%s is already defined in %s"):format(what, catalogue.by_id[metric.id].path), 0)
  elseif not UNITS[metric.unit] then
    error(what .. ': the unit must be "sec", "occ" or "bytes"', 0)
  elseif metric.wait and not (WAITS[metric.wait] and metric.unit == "sec" and not metric.sum) then
    error(what .. ': a wait must be true, "pair", "rooted" or "all", in "sec", and no sum', 0)
  end
  catalogue.by_id[metric.id] = metric
  table.insert(catalogue.metrics, metric)
end

---@param catalogue sw.Catalogue
---@param loaded sw.Loaded
---@param list any
local function add_metrics(catalogue, loaded, list)
  if next(list) ~= nil and list[1] == nil then
    error("'metrics' must be a list of tables, as in metrics = { { id = ... } }", 0)
  end
  for _, given in ipairs(list) do
    local id = type(given) == "table" and type(given.id) == "string" and given.id
    if id and not id:find("^[%a_][%w_]*$") then
      error(("the id '%s' may only have letters, digits and _"):format(id), 0)
    elseif id and given.ratio then
      local ratio = ratios.new("metric " .. id, given)
      ratio.pattern, ratio.path = loaded.id, loaded.path
      table.insert(catalogue.ratios, ratio)
    else
      add_metric(catalogue, loaded, id and "metric " .. id or "a metric", given)
    end
  end
end

---@param catalogue sw.Catalogue
local function arrange(catalogue)
  local children = { [""] = {} }
  table.sort(catalogue.metrics, function(a, b)
    return a.order < b.order or (a.order == b.order and a.position < b.position)
  end)
  for _, metric in ipairs(catalogue.metrics) do
    local parent = catalogue.by_id[metric.parent]
    sandbox.running = metric.path
    if metric.parent and not parent then
      error(("metric %s: there is no parent '%s'; see 'stallwatch patterns'"):format(metric.id, metric.parent), 0)
    elseif parent and parent.sum and metric.by_user and not parent.by_user then
      error(("metric %s: %s is the sum of its built-in parts; choose one of those"):format(metric.id, parent.id), 0)
    elseif parent and parent.unit ~= metric.unit then
      error(("metric %s is in %s, but its parent in %s"):format(metric.id, metric.unit, parent.unit), 0)
    end
    children[metric.parent or ""] = children[metric.parent or ""] or {}
    table.insert(children[metric.parent or ""], metric)
  end
  local ordered = {}
  local function visit(id)
    for _, metric in ipairs(children[id] or {}) do
      metric.number = #ordered
      ordered[#ordered + 1] = metric
      visit(metric.id)
    end
  end
  visit("")
  for _, metric in ipairs(catalogue.metrics) do
    sandbox.running = metric.path
    assert(metric.number, ("metric %s is its own ancestor"):format(metric.id))
  end
  catalogue.metrics = ordered
end

---A wait below another wait is a part of that one, and must not count a second time.
---@param catalogue sw.Catalogue
local function mark_refinements(catalogue)
  for _, metric in ipairs(catalogue.metrics) do
    local above = metric.wait and catalogue.by_id[metric.parent]
    for _ = 1, above and #catalogue.metrics or 0 do -- a cycle is reported later
      if above and above.wait then
        metric.aside, metric.refines = true, true
      end
      above = above and catalogue.by_id[above.parent]
    end
  end
end

---@param file {path: string, text: string, built_in: boolean, trusted: boolean}
---@return sw.Loaded
local function load_pattern(file)
  local compiled = file.built_in and sandbox.compile(file) or sandbox.compile_users(file, guard.instrument)
  local function chunk()
    return marks.subscribe(compiled())
  end
  local pattern = (file.built_in and chunk or guard.wrap(function()
    return vetting.plain(chunk())
  end, 1))()
  if pattern == nil then
    error("a pattern file must end with 'return { ... }'", 0)
  end
  sandbox.check("the pattern", pattern, PATTERN, not file.built_in)
  if not file.built_in then
    if type(pattern.metrics) == "function" or #(pattern.metrics or {}) > MOST_METRICS then
      error(("'metrics' must be a list of at most %d tables"):format(MOST_METRICS), 0)
    end
    pattern.findings = pattern.findings and guard.wrap(vetting.findings(pattern.findings), PATIENCE)
  end
  local id = file.path:match("[^/]*$"):gsub("%.lua$", "")
  return {
    path = file.path, id = id, chunk = chunk, pattern = pattern, built_in = file.built_in,
    borrows = file.built_in and pattern.borrows, shared = file.built_in and pattern.stateless,
  }
end

---@param sources table from patterns.c
---@return sw.Catalogue
function registry.load(sources)
  for _, situation in ipairs(sources.situations) do
    PATTERN["on_" .. situation.name] = "function"
  end
  for _, file in ipairs(sources.modules) do
    sandbox.add_module(file)
  end
  ---@type sw.Catalogue
  local catalogue = { patterns = {}, metrics = {}, ratios = {}, by_id = {}, wanted = 0 }
  for _, file in ipairs(sources.files) do
    local loaded = load_pattern(file)
    if sources.causes or not loaded.pattern.needs_causes then
      table.insert(catalogue.patterns, loaded)
      add_metrics(catalogue, loaded, type(loaded.pattern.metrics) == "table" and loaded.pattern.metrics or {})
    end
  end
  mark_refinements(catalogue)
  -- A function defines metrics from those of all other patterns.
  for _, loaded in ipairs(catalogue.patterns) do
    sandbox.running = loaded.path
    if type(loaded.pattern.metrics) == "function" then
      local others = table.move(catalogue.metrics, 1, #catalogue.metrics, 1, {})
      add_metrics(catalogue, loaded, loaded.pattern.metrics(others))
    end
    for i, situation in ipairs(sources.situations) do
      catalogue.wanted = bit.bor(catalogue.wanted, loaded.pattern["on_" .. situation.name] and 2 ^ (i - 1) or 0)
    end
  end
  arrange(catalogue)
  ratios.resolve(catalogue)
  return catalogue
end

---@param catalogue sw.Catalogue
---@return table
function registry.describe(catalogue)
  local patterns, sifted = {}, true
  for i, loaded in ipairs(catalogue.patterns) do
    local pattern = loaded.pattern
    local sees_messages = pattern.on_send or pattern.on_receive or pattern.on_completion or pattern.on_mark
    sifted = sifted and (not sees_messages or loaded.built_in and pattern.sifted or false)
    patterns[i] = { id = loaded.id, path = loaded.path, description = loaded.pattern.description or "" }
  end
  for _, metric in ipairs(catalogue.metrics) do
    metric.parent_number = metric.parent and catalogue.by_id[metric.parent].number
    metric.part_of_number = catalogue.by_id[metric.part_of] and catalogue.by_id[metric.part_of].number
  end
  local metrics = table.move(catalogue.metrics, 1, #catalogue.metrics, 1, {})
  for _, ratio in ipairs(catalogue.ratios) do
    metrics[#metrics + 1] = ratio
  end
  return { patterns = patterns, metrics = metrics, wanted = catalogue.wanted, sifted = sifted }
end

return registry
