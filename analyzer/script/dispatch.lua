-- Feeds a batch to the patterns, and takes what they report.
--
-- Each pattern runs over the whole batch in a loop of its own, so that the compiler sees one small handler at a
-- time. Each location has its own copy of a pattern, whose locals are that location's state.
local ffi = require("ffi")
local sandbox = require("sandbox")

local dispatch = {}

---@param desk any
---@param catalogue sw.Catalogue
---@return sw.Report
local function new_report(desk, catalogue)
  local numbers, waits, reaches = {}, {}, {}
  for _, metric in ipairs(catalogue.metrics) do
    numbers[metric.id] = not metric.sum and metric.number or nil
    waits[metric.id] = metric.wait and metric.number or nil
    reaches[metric.id] = metric.wait
  end

  local function refuse(id)
    local metric = catalogue.by_id[id]
    if not metric then
      error(("there is no metric '%s'; call report:add(id, ...) with a colon"):format(tostring(id)), 0)
    end
    error(metric.sum and id .. " is the sum of its children" or id .. " must be declared with wait = true", 0)
  end

  local function add(number, path, value)
    if type(path) ~= "number" or not (path >= 0 and path < desk.paths) then
      error("the call path must be the 'path' of a record of this location", 0)
    elseif type(value) ~= "number" or value - value ~= 0 then
      error("the value must be a finite number, not " .. tostring(value), 0)
    end
    local column = desk.columns[number]
    if column == nil then
      column = desk.add_column(desk, number)
    end
    column[path] = column[path] + value
  end

  local function put_site(to, from)
    local enter_ns, leave_ns, time_ns = from.enter_ns, from.leave_ns, from.time_ns
    if (enter_ns + leave_ns + time_ns) * 0 ~= 0 then
      error("a record's times must be finite", 0)
    end
    to.enter_ns, to.leave_ns, to.time_ns = enter_ns, leave_ns, time_ns
    to.location, to.path = from.location, from.path
  end

  local methods = {}

  function methods.add(_, id, path, value, label)
    local number = numbers[id] or refuse(id)
    add(number, path, value)
    if label then
      desk.add_to_label(desk, number, tostring(label), value)
    end
  end

  function methods.wait(_, id, call, ns, cause)
    local number = waits[id] or refuse(id)
    if ns <= 0 then
      return
    elseif call.location ~= desk.batch.location then
      error("the waiting call must be a record of this location", 0)
    end
    add(number, call.path, ns)
    local wait = desk.waits[desk.wait_count]
    put_site(wait.call, call)
    if cause then
      put_site(wait.cause, cause)
    else
      wait.cause.location = -1
    end
    wait.ns, wait.metric, wait.comm, wait.first_end_ns = ns, number, -1, math.huge
    if reaches[id] == "all" then
      wait.comm, wait.first_end_ns = call.comm, call.first_end_ns
    elseif reaches[id] == "rooted" then
      wait.first_end_ns = call.first_dependent_end_ns
    end
    desk.wait_count = desk.wait_count + 1
    if desk.wait_count == ffi.C.SW_DESK_WAITS then
      desk.take_waits(desk)
    end
  end

  return sandbox.read_only(methods, "report")
end

local ONE_KIND = [[
local records, copy, report = ...
return function(handler, count)
  for i = 0, count - 1 do handler(%s, report) end
end]]

local MANY_KINDS = [[
local order, arrays, copiers, report = ...
%s
return function(pattern, count)
  %s
  for i = 0, count - 1 do
    local kind = order[i]
    %s end
  end
end]]

---@class sw.Subscriber
---@field loaded sw.Loaded
---@field kinds {number: integer, handler: string, run: function}[]
---@field run_mixed function

---@param loaded sw.Loaded
---@param situations {name: string, record: string}[]
---@param batch any
---@param copiers table
---@param report sw.Report
---@return sw.Subscriber
local function subscribe(loaded, situations, batch, copiers, report)
  local kinds, arrays, copies, constants, locals, branches = {}, {}, {}, {}, {}, {}
  local record = loaded.borrows and "records#[i#]" or "copy#(records#[i#])"
  for i, situation in ipairs(situations) do
    local number, handler = i - 1, "on_" .. situation.name
    if loaded.pattern[handler] then
      arrays[number], copies[number] = batch[handler], copiers[situation.record]
      local make = assert(load(ONE_KIND:format((record:gsub("#", ""))), "=[host]"))
      kinds[#kinds + 1] = { number = number, handler = handler, run = make(arrays[number], copies[number], report) }
      constants[#kinds] = ("local records#, copy# = arrays[#], copiers[#]"):gsub("#", number)
      locals[#kinds] = ("local handler#, i# = pattern." .. handler .. ", 0"):gsub("#", number)
      branches[#kinds] = ("if kind == # then handler#(" .. record .. ", report) i# = i# + 1"):gsub("#", number)
    end
  end
  local source = MANY_KINDS:format(table.concat(constants, " "), table.concat(locals, " "), table.concat(branches, " else"))
  local run_mixed = #kinds > 1 and assert(load(source, "=[host]"))(batch.order, arrays, copies, report)
  return { loaded = loaded, kinds = kinds, run_mixed = run_mixed }
end

---@param desk any whose batch stays at one address
---@param catalogue sw.Catalogue
---@param sources table
---@param copiers table
---@return fun() run_batch
function dispatch.new(desk, catalogue, sources, copiers)
  local batch, report = desk.batch, new_report(desk, catalogue)
  local subscribers, instances, counts = {}, {}, {}
  for _, loaded in ipairs(catalogue.patterns) do
    local subscriber = subscribe(loaded, sources.situations, batch, copiers, report)
    subscribers[#subscribers + 1] = subscriber.kinds[1] and subscriber or nil
  end

  ---@param subscriber sw.Subscriber
  ---@return table handlers of a new copy of the pattern
  local function instantiate(subscriber)
    local pattern, handlers = subscriber.loaded.chunk(), {}
    for _, kind in ipairs(subscriber.kinds) do
      handlers[kind.handler] = pattern[kind.handler]
    end
    return handlers
  end

  local batch_counts, last_kind = batch.counts, #sources.situations - 1
  local function run_batch()
    for number = 0, last_kind do
      counts[number] = batch_counts[number]
    end
    local location = batch.location
    local own = instances[location] or {}
    instances[location] = own
    for s = 1, #subscribers do
      local subscriber = subscribers[s]
      local kinds, present, only = subscriber.kinds, 0, nil
      for k = 1, #kinds do
        if counts[kinds[k].number] > 0 then
          present, only = present + 1, kinds[k]
        end
      end
      if only then
        sandbox.running = subscriber.loaded.path
        own[s] = own[s] or instantiate(subscriber)
        if present == 1 then
          only.run(own[s][only.handler], counts[only.number])
        else
          subscriber.run_mixed(own[s], batch.count)
        end
      end
    end
  end
  jit.off(run_batch)
  return run_batch
end

return dispatch
