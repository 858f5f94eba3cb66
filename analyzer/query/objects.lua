-- The objects that a query sees, and the run of its script. patterns/meta/query.lua has their types.
local browser, path, text, trusted, arguments = ...
local guard = require("guard")
local sandbox = require("sandbox")

-- A script may take this many times as long as a pattern's batch, and as long again for each so many events.
local PATIENCE, EVENTS = 10, 1e5

-- In the order of enum sw_link.
local LINKS = { "entry", "exit", "caller", "start", "finish", "send", "receive", "next_acquire", "last_release" }

---A metatable under which a misspelt field is an error.
---@param what string
---@param optional string the fields that may be nil
---@param methods table<string, function>
---@param getters table<string, function>
---@return table
local function class(what, optional, methods, getters)
  return {
    __metatable = false,
    __index = function(object, key)
      if key == nil then -- pairs() asks for it at the end
        return nil
      elseif getters[key] then
        return getters[key](object)
      elseif not methods[key] and not (" " .. optional .. " "):find(" " .. tostring(key) .. " ", 1, true) then
        error(("%s has no field '%s'"):format(what, tostring(key)), 0)
      end
      return methods[key]
    end,
  }
end

---@param value any
---@param what string
---@return number
local function number(value, what)
  return type(value) == "number" and value or error(("%s must be a number, not %s"):format(what, type(value)), 0)
end

---@param object any
---@param name string
local function check_self(object, name)
  if type(object) ~= "table" then
    error(("call %s with a colon, as in x:%s()"):format(name, name), 0)
  end
end

local FRAME, LOCATION = class("a frame", "", {}, {}), class("a location", "", {}, {})
local event_methods = {}

---@param event table
---@return table[] outermost first
function event_methods.stack(event)
  local frames, frame, caller = {}, browser.frame(event.frame)
  while frame do
    table.insert(frames, 1, setmetatable(frame, FRAME))
    frame, caller = browser.frame(caller)
  end
  return frames
end

---@param name_of fun(event: table): string?
---@return fun(event: table): string? the same, worked out once for each stack
local function by_frame(name_of)
  local known = {}
  return function(event)
    known[event.frame] = known[event.frame] or event.frame > 0 and name_of(event) or nil
    return known[event.frame]
  end
end

local EVENT = class("an event", "enter_ns leave_ns peer tag comm op label value", event_methods, {
  region = by_frame(function(event)
    return browser.frame(event.frame).name
  end),
  callpath = by_frame(function(event)
    local names = {}
    for i, frame in ipairs(event_methods.stack(event)) do
      names[i] = frame.name
    end
    return table.concat(names, "/")
  end),
})

function EVENT.__eq(a, b)
  return a.location == b.location and a.position == b.position
end

function EVENT.__tostring(event)
  return ("%s on rank %d at %.0f ns"):format(event.kind, event.rank, event.time_ns)
end

---@param fields table?
---@return table?
local function as_event(fields)
  return fields and setmetatable(fields, EVENT)
end

local MESSAGE = class("a message", "receiver end_ns comm tag", {}, {
  send = function(message)
    return as_event(browser.event(message.location, message.position))
  end,
  receive = function(message)
    return (message.send:receive())
  end,
})

---@param list table[]
---@param metatable table
---@return table[]
local function all_as(list, metatable)
  for _, item in ipairs(list) do
    setmetatable(item, metatable)
  end
  return list
end

for link, name in ipairs(LINKS) do
  event_methods[name] = function(event)
    local found, unknown = browser.follow(event.location, event.position, link - 1)
    if unknown then
      return nil, "unknown"
    end
    return as_event(found)
  end
end

function event_methods.next(event)
  return as_event(browser.event(event.location, event.position + 1))
end

function event_methods.previous(event)
  return as_event(browser.event(event.location, event.position - 1))
end

function event_methods.members(event)
  local members, complete = browser.members(event.location, event.position)
  return all_as(members, EVENT), complete
end

function event_methods.pending(event)
  return all_as(browser.pending(event.time_ns), MESSAGE)
end

local TIMES = { from_ns = "from", to_ns = "to", min_duration_ns = "min_duration", max_duration_ns = "max_duration" }
local OTHERS = "kind region rank thread peer tag min_size max_size"

---@param conditions table?
---@param metatable table of the results
---@return fun(): table?
local function search(conditions, metatable)
  if conditions ~= nil and type(conditions) ~= "table" then
    error("the conditions must be a table, such as { kind = \"send\" }", 0)
  end
  local results = browser.search()
  for key, values in pairs(conditions or {}) do
    if not TIMES[key] and not (" " .. OTHERS .. " "):find(" " .. tostring(key) .. " ", 1, true) then
      error(("there is no condition '%s'; a search has %s, from_ns, to_ns, min_duration_ns and max_duration_ns")
        :format(tostring(key), (OTHERS:gsub(" ", ", "))), 0)
    elseif type(values) == "table" and #values == 0 then
      error(key .. ": the list is empty", 0)
    end
    for _, value in ipairs(type(values) == "table" and values or { values }) do
      local written = TIMES[key] and ("%.0fns"):format(math.min(math.max(number(value, key), 0), 2 ^ 62))
      local problem = browser.where(results, TIMES[key] or key, written or tostring(value))
      if problem then
        error(key .. ": " .. problem, 0)
      end
    end
  end
  return function()
    local found = browser.next(results, metatable == MESSAGE)
    return found and setmetatable(found, metatable)
  end
end

local trace_methods = {}

function trace_methods.event(_, location, position)
  return as_event(browser.event(number(location, "the location"), number(position, "the position")))
end

function trace_methods.at(_, location, time_ns)
  local position = browser.seek(number(location, "the location"), math.ceil(number(time_ns, "the time")))
  return as_event(browser.event(location, position))
end

function trace_methods.pending(_, time_ns)
  return all_as(browser.pending(number(time_ns, "the time")), MESSAGE)
end

function trace_methods.events(_, conditions)
  return search(conditions, EVENT)
end

function trace_methods.messages(_, conditions)
  return search(conditions, MESSAGE)
end

local trace, event_count = { locations = {}, end_ns = 0 }, 0
for location = 0, math.huge do
  local info = browser.location(location)
  if not info then
    break
  end
  trace.locations[location + 1], trace.end_ns = setmetatable(info, LOCATION), math.max(trace.end_ns, info.last_ns)
  event_count = event_count + info.event_count
end

for name, method in pairs(trace_methods) do
  trace_methods[name] = function(object, ...)
    check_self(object == trace and object, name)
    return method(object, ...)
  end
end
for name, method in pairs(event_methods) do
  event_methods[name] = function(object)
    check_self(object, name)
    return method(object)
  end
end

local globals = { trace = setmetatable(trace, class("the trace", "", trace_methods, {})), arg = arguments }

function globals.print(...)
  local words = { ... }
  for i = 1, select("#", ...) do
    words[i] = tostring(words[i])
  end
  io.stdout:write(table.concat(words, "\t"), "\n")
end

guard.open()
local ok, problem = guard.attempt(function()
  local chunk = sandbox.compile_users({ path = path, text = text, trusted = trusted }, guard.instrument)
  setfenv(chunk, setmetatable(globals, { __index = getfenv(chunk) }))
  guard.wrap(chunk, PATIENCE * (1 + math.floor(event_count / EVENTS)))()
end)
if not ok then
  problem = problem:gsub("available to patterns", "available to queries"):gsub("a pattern is one", "a query is one")
  error(problem, 0)
end
