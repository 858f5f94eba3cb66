-- Feeds a batch to the patterns.
--
-- A pattern runs over the whole batch in a loop of its own, so that the compiler sees one small handler at a time. Only
-- built-in handlers of the kinds in TOGETHER share a loop, since most of them return at once. Each location has its own
-- copy of a pattern, whose locals are that location's state.
local ffi = require("ffi")
local guard = require("guard")
local reporting = require("reporting")
local sandbox = require("sandbox")
local vetting = require("vetting")

local dispatch = {}

local ONE_KIND = [[
local batch, number, records, copy, report = ...
local counts = batch.counts
return function(handler)
  for i = 0, counts[number] - 1 do handler(%s, report) end
end]]

local MANY_KINDS = [[
local batch, arrays, copiers, report = ...
local order = batch.order
%s
return function(pattern)
  %s
  for i = 0, batch.count - 1 do
    local kind = order[i]
    %s end
  end
end]]

local HAS_POLLED = 2 ^ 20
local TOGETHER = { on_completion = true, on_collective = true }

local ONE_KIND_TOGETHER = [[
local counts, number, records, report, patterns, instantiate = ...
%s
return function(own)
  %s
  for i = 0, counts[number] - 1 do
    local record = records[i]
    %s
  end
end]]

---@class sw.Subscriber
---@field loaded sw.Loaded
---@field kinds {number: integer, handler: string, run: function}[]
---@field run_mixed function
---@field stopped boolean?

---@param loaded sw.Loaded
---@param situations {name: string, record: string}[]
---@param batch any
---@param copiers table
---@param report sw.Report
---@return sw.Subscriber
local function subscribe(loaded, situations, batch, copiers, report)
  local kinds, arrays, copies, constants, locals, branches = {}, {}, {}, {}, {}, {}
  for i, situation in ipairs(situations) do
    local number, handler = i - 1, "on_" .. situation.name
    local record = loaded.borrows and situation.name ~= "mark" and "records#[i#]" or "copy#(records#[i#])"
    if loaded.pattern[handler] then
      arrays[number], copies[number] = batch[handler], copiers[situation.record]
      local make = assert(load(ONE_KIND:format((record:gsub("#", ""))), "=[host]"))
      local run = make(batch, number, arrays[number], copies[number], report)
      kinds[#kinds + 1] = { number = number, handler = handler, run = run }
      constants[#kinds] = ("local records#, copy# = arrays[#], copiers[#]"):gsub("#", number)
      locals[#kinds] = ("local handler#, i# = pattern." .. handler .. ", 0"):gsub("#", number)
      branches[#kinds] = ("if kind == # then handler#(" .. record .. ", report) i# = i# + 1"):gsub("#", number)
    end
  end
  local join = table.concat
  local source = MANY_KINDS:format(join(constants, " "), join(locals, " "), join(branches, " else"))
  local run_mixed = #kinds > 1 and assert(load(source, "=[host]"))(batch, arrays, copies, report)
  return { loaded = loaded, kinds = kinds, run_mixed = run_mixed }
end

---@param members {index: integer, subscriber: sw.Subscriber, only: table}[] of one kind
---@param batch any
---@param report sw.Report
---@param instantiate fun(index: integer): table
---@return fun(own: table) run
local function join_loops(members, batch, report, instantiate)
  local kind, patterns, constants, locals, calls = members[1].only, {}, {}, {}, {}
  for i, member in ipairs(members) do
    local loaded = member.subscriber.loaded
    patterns[member.index] = loaded.pattern
    local source = loaded.shared and "patterns[#]" or "(own[#] or instantiate(#))"
    table.insert(loaded.shared and constants or locals,
      (("local handler# = " .. source .. "." .. kind.handler):gsub("#", member.index)))
    calls[i] = ("handler%d(record, report)"):format(member.index)
  end
  local join = table.concat
  local source = ONE_KIND_TOGETHER:format(join(constants, " "), join(locals, " "), join(calls, " "))
  local make = assert(load(source, "=[host]"))
  return make(batch.counts, kind.number, batch[kind.handler], report, patterns, instantiate)
end

---@param desk any whose batch stays at one address
---@param catalogue sw.Catalogue
---@param sources table
---@param copiers table
---@return fun() run_batch
function dispatch.new(desk, catalogue, sources, copiers)
  local batch, report = desk.batch, reporting.new(desk, catalogue)
  local subscribers, instances, plans, polled = {}, {}, {}, {}
  local POLLS = 2 ^ ffi.C.SW_ON_polls
  for _, loaded in ipairs(catalogue.patterns) do
    local own_report = loaded.built_in and report or vetting.report(report, batch)
    local subscriber = subscribe(loaded, sources.situations, batch, copiers, own_report)
    subscribers[#subscribers + 1] = subscriber.kinds[1] and subscriber or nil
  end

  local own -- the handlers of the batch's location

  ---@param index integer of a subscriber
  ---@return table handlers of the location's new copy of the pattern
  local function instantiate(index)
    local subscriber = subscribers[index]
    local handlers = subscriber.loaded.pattern
    if not subscriber.loaded.shared then
      local pattern = subscriber.loaded.chunk()
      handlers = {}
      for _, kind in ipairs(subscriber.kinds) do
        handlers[kind.handler] = pattern[kind.handler]
      end
    end
    own[index] = handlers
    return handlers
  end
  jit.off(instantiate)

  ---@param step {index: integer, subscriber: sw.Subscriber, only: table?}
  local function run_step(step)
    local only, handlers = step.only, own[step.index] or instantiate(step.index)
    if only then
      only.run(handlers[only.handler])
    else
      step.subscriber.run_mixed(handlers)
    end
  end
  jit.off(run_step)

  local joined = {} -- by kind and members, so that each is compiled once

  ---For a batch with these kinds: who runs, over one kind at a time where the order between kinds cannot matter.
  ---@param present integer a bit for each kind, and HAS_POLLED
  ---@return {steps: {index: integer, subscriber: sw.Subscriber, only: table?}[], loops: fun(own: table)[]}
  local function plan(present)
    local steps, groups, loops = {}, {}, {}
    for index, subscriber in ipairs(subscribers) do
      local found, loaded = {}, subscriber.loaded
      local sleeps = loaded.built_in and loaded.pattern.after_polls and present < HAS_POLLED
      for _, kind in ipairs(sleeps and {} or subscriber.kinds) do
        found[#found + 1] = bit.band(present, 2 ^ kind.number) ~= 0 and kind or nil
      end
      if #found > 1 and not loaded.shared then
        steps[#steps + 1] = { index = index, subscriber = subscriber }
        found = {}
      end
      for _, kind in ipairs(found) do
        local list = steps
        if loaded.borrows and TOGETHER[kind.handler] then
          list = groups[kind.number] or { key = kind.handler }
          groups[kind.number], list.key = list, list.key .. " " .. index
        end
        list[#list + 1] = { index = index, subscriber = subscriber, only = kind }
      end
    end
    for number = 0, #sources.situations - 1 do
      local group = groups[number]
      if group then
        joined[group.key] = joined[group.key] or join_loops(group, batch, report, instantiate)
        loops[#loops + 1] = joined[group.key]
      end
    end
    return { steps = steps, loops = loops }
  end
  jit.off(plan)

  local is_tolerant = desk.stop_pattern ~= nil

  ---@param index integer of a subscriber
  ---@param message string
  local function stop(index, message)
    subscribers[index].stopped = true
    for _, handlers in pairs(instances) do
      handlers[index] = nil
    end
    collectgarbage()
    desk.stop_pattern(desk, subscribers[index].loaded.path, message)
  end

  function guard.relieve()
    local heavy
    for index, subscriber in ipairs(subscribers) do
      local states = {}
      for location, handlers in pairs(instances) do
        states[location] = handlers[index]
      end
      if not subscriber.loaded.built_in and guard.is_heavy(states) then
        if subscriber.loaded.path == sandbox.running then
          return false
        end
        heavy = index
      end
    end
    if heavy and is_tolerant then
      stop(heavy, subscribers[heavy].loaded.path .. ": " .. guard.too_large())
    elseif heavy then
      sandbox.fail(subscribers[heavy].loaded.path, guard.too_large())
    end
    return heavy ~= nil
  end

  ---@param step {index: integer, subscriber: sw.Subscriber, only: table?}
  local function run_users_step(step)
    guard.start()
    if not is_tolerant then
      run_step(step)
    elseif not (step.subscriber.stopped or desk.is_stopped(desk, sandbox.running)) then
      local ok, message = guard.attempt(run_step, step)
      if not ok then
        stop(step.index, message)
      end
    end
    guard.stop()
  end
  jit.off(run_users_step)

  ---@return table own
  ---@return integer present
  local function look_at_batch()
    local location, present = batch.location, batch.present
    local handlers = instances[location] or {}
    instances[location] = handlers
    polled[location] = polled[location] or bit.band(present, POLLS) ~= 0 or nil
    return handlers, polled[location] and present + HAS_POLLED or present
  end

  local function run_batch()
    local present
    own, present = look_at_batch()
    plans[present] = plans[present] or plan(present)
    local steps, loops = plans[present].steps, plans[present].loops
    for i = 1, #loops do
      loops[i](own)
    end
    for i = 1, #steps do
      local step = steps[i]
      local loaded = step.subscriber.loaded
      sandbox.running = loaded.path
      if loaded.built_in then
        run_step(step)
      else
        run_users_step(step)
      end
    end
  end
  jit.off(run_batch)
  return run_batch
end

return dispatch
