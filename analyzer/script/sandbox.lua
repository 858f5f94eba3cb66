-- What a pattern can reach, and how its errors read. Patterns share nothing that they can change, so a result
-- cannot depend on which locations one worker has.
local sandbox = {}

local LONGEST_MESSAGE = 4096

-- LuaJIT of 2022 crashes if a trace runs out of snapshots at a call of a C function that returns a bool. With more of
-- them than a trace may have instructions, that other limit comes first.
jit.opt.start("maxsnap=8000")

---@type string[] the path of each loaded file; its chunk is named <<index>>, since Lua cuts long names short
local paths = {}

---@type string? the file whose code runs, for errors that no frame of it is left to locate
sandbox.running = nil

---@param fields table
---@param name string
---@return table
function sandbox.read_only(fields, name)
  return setmetatable({}, {
    __index = fields,
    __newindex = function(_, key)
      error(("%s.%s cannot be changed"):format(name, tostring(key)), 0)
    end,
    __metatable = false,
  })
end

---@param library table
---@param names string those to leave out
---@return table
local function without(library, names)
  local copy = {}
  for name, value in pairs(library) do
    if not (" " .. names .. " "):find(" " .. name .. " ", 1, true) then
      copy[name] = value
    end
  end
  return copy
end

---@type table<string, {path: string, text: string}> the files of patterns/lib, by the name for `require`
local library = {}

local function in_order(a, b)
  if type(a) ~= type(b) then
    return type(a) < type(b)
  end
  return type(a) == "boolean" and (b and not a) or (type(a) == "number" or type(a) == "string") and a < b
end

---LuaJIT's own order differs from one state to the next.
---@param map table
---@return fun(): any, any
local function sorted_pairs(map)
  local keys, i = {}, 0
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys, in_order)
  return function()
    repeat
      i = i + 1
    until keys[i] == nil or rawget(map, keys[i]) ~= nil
    return keys[i], rawget(map, keys[i])
  end
end

-- This is also where a string finds its methods.
local strings = without(string, "dump")
getmetatable("").__index = strings

local globals = {
  pairs = sorted_pairs,
  math = sandbox.read_only(without(math, "random randomseed"), "math"),
  string = sandbox.read_only(strings, "string"),
  table = sandbox.read_only(table, "table"),
  print = function(...)
    local words = { ... }
    for i = 1, select("#", ...) do
      words[i] = tostring(words[i])
    end
    io.stderr:write(table.concat(words, "\t") .. "\n")
  end,
}
for name in ("assert error ipairs pcall select setmetatable tonumber tostring type unpack"):gmatch("%S+") do
  globals[name] = _G[name]
end

local TRUST = " unless STALLWATCH_LUA_TRUSTED names the file"

local UNKNOWN = {
  __index = function(_, name)
    error(("'%s' is not defined, or not available to patterns%s"):format(tostring(name), _G[name] and TRUST or ""), 0)
  end,
}

local function refuse_global(_, name)
  error(("'%s' would be a global; declare it with 'local'"):format(tostring(name)), 0)
end

---Globals, and modules that no other environment shares.
---@param compile fun(file: {path: string, text: string}, environment: table): function for those
---@param is_trusted boolean?
---@return table
local function new_environment(compile, is_trusted)
  local names, modules, environment = {}, {}, {}
  for name, value in pairs(globals) do
    names[name] = value
  end
  for name, value in pairs(is_trusted and _G or {}) do
    names[name] = type(names[name]) == "function" and names[name] or value
  end
  function names.require(name)
    if library[name] then
      modules[name] = modules[name] or sandbox.read_only(compile(library[name], environment)(), name)
      return modules[name]
    elseif is_trusted then
      return require(name)
    end
    error(("there is no module '%s'; a pattern is one file" .. TRUST):format(tostring(name)), 0)
  end
  return setmetatable(environment, { __index = setmetatable(names, UNKNOWN), __newindex = refuse_global })
end

---Before any file is compiled.
---@param name string
---@param value any
function sandbox.define(name, value)
  globals[name] = value
end

---@param file {path: string, text: string}
---@param environment table
---@return function
local function compile(file, environment)
  paths[#paths + 1] = file.path
  local chunk, problem = load(file.text, ("=<<%d>>"):format(#paths), "t", environment)
  return chunk or error(problem, 0)
end

local built_in

---@param file {path: string, text: string} a built-in one
---@return function
function sandbox.compile(file)
  built_in = built_in or new_environment(compile)
  sandbox.running = file.path
  return compile(file, built_in)
end

---@param file {path: string, text: string, trusted: boolean?}
---@param rewrite fun(text: string): string for valid Lua, which includes the modules that the file requires
---@return function
function sandbox.compile_users(file, rewrite)
  local environment = new_environment(function(module, within)
    return assert(load(rewrite(module.text), "=[host]", "t", within))
  end, file.trusted)
  sandbox.running = file.path
  compile(file, environment)
  return compile({ path = file.path, text = rewrite(file.text) }, environment)
end

---Offers a file of patterns/lib to `require`.
---@param file {path: string, text: string}
function sandbox.add_module(file)
  library["lib." .. file.path:match("([^/]*)%.lua$")] = file
end

---The error that ends a pattern for good.
sandbox.STOP = {}

---@param problem any
---@return string
local function locate(problem)
  if problem == sandbox.STOP then
    return sandbox.STOP.message
  end
  local is_printable, text = pcall(tostring, problem)
  local message = (is_printable and type(text) == "string" and text or "failed"):gsub("^%[host%]:%d+: ", "")
  if not message:find("^<<%d+>>:") then
    local place = sandbox.running
    for level = 2, 200 do
      local frame = debug.getinfo(level, "Sl")
      if not frame or frame.short_src:find("^<<") then
        place = frame and frame.short_src .. ":" .. frame.currentline or place
        break
      end
    end
    message = place and place .. ": " .. message or message
  end
  message = message:sub(1, LONGEST_MESSAGE):gsub("%s*\n%s*", " "):gsub("<<(%d+)>>", function(index)
    return paths[tonumber(index)]
  end)
  return message
end

---Raises an error that no pcall of a pattern can catch.
---@param path string? the file to name, whichever code runs; by default the line that does
---@param message string
function sandbox.fail(path, message)
  sandbox.STOP.message = path and path .. ": " .. message or locate(message)
  error(sandbox.STOP)
end

---@param step function
---@param argument any
---@return any
function sandbox.protect(step, argument)
  local ok, result = xpcall(step, locate, argument)
  if not ok then
    error(result, 0)
  end
  return result
end
jit.off(sandbox.protect)

---@type table<table, string[]> by a table of types
local required = {}

---@param types table<string, string>
---@param mark string? that they must have
---@return string[] the fields that users may give, sorted
local function public(types, mark)
  local names = {}
  for name, allowed in pairs(types) do
    names[#names + 1] = not allowed:find("?", 1, true) and allowed:find(mark or "", 1, true) and name or nil
  end
  table.sort(names)
  return names
end

---Checks a table that a pattern made against the types that its fields may have.
---@param what string
---@param value any
---@param types table<string, string> such as "string" or "table|function"; "!" marks a required field, "?" one that
---  users are not told of, and "*" one that they cannot use
---@param by_user boolean?
function sandbox.check(what, value, types, by_user)
  if type(value) ~= "table" then
    error(("%s must be a table, not %s"):format(what, type(value)), 0)
  end
  for name, field in pairs(value) do
    if not types[name] or (by_user and types[name]:find("*", 1, true)) then
      error(("%s has the unknown field '%s'; it may have %s"):format(what, name, table.concat(public(types), ", ")), 0)
    elseif not types[name]:find(type(field), 1, true) then
      local allowed = types[name]:gsub("[!?*]", ""):gsub("|", " or a ")
      error(("'%s' of %s must be a %s, not a %s"):format(name, what, allowed, type(field)), 0)
    end
  end
  required[types] = required[types] or public(types, "!")
  for _, name in ipairs(required[types]) do
    if value[name] == nil then
      error(("%s needs the field '%s'"):format(what, name), 0)
    end
  end
end

return sandbox
