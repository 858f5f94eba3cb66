-- Stops a user's pattern that never returns or keeps too much.
--
-- Hooks do not fire in compiled loops, and nothing can interrupt one safely. So each loop and function of a user's file
-- gets a call that counts down, which the compiler inlines, and now and then looks at the clock and the heap. The stop
-- is then an ordinary error at a known line. Built-in patterns are left as they are, and pay nothing. leash.h has what
-- holds a single allocation or library call.
local sandbox = require("sandbox")

local guard = {}

local TICK = "\255tick" -- no name in UTF-8 has this byte
local TICKS_A_CHECK = 1024
local NO_MEMORY = "not enough memory"
-- The heap is collected at the first of these multiples of the limit, and cannot grow past the second.
local COLLECT_AT, CEILING = 1.25, 2

local leash
local left, patience, base_bytes, is_first_check, deadline = TICKS_A_CHECK, 1, 0, true, nil
local is_running, charged_bytes = false, 0

---@type (fun(): boolean)? stops another pattern than the running one, if it is that which fills the heap
guard.relieve = nil

---@return number
local function heap_bytes()
  return collectgarbage("count") * 1024
end

---@return string
function guard.too_large()
  return ("stopped, since it keeps more than %g MB; STALLWATCH_LUA_MEGABYTES sets the limit"):format(leash.bytes / 1e6)
end

local function check()
  if is_first_check then -- most steps end before the second, and are spared the system call
    is_first_check = false
  else
    local now = leash.cpu_seconds()
    deadline = deadline or now + patience * leash.seconds
    if now > deadline then
      sandbox.fail(nil, ("stopped after %g s, since it seems to loop forever; STALLWATCH_LUA_SECONDS sets the limit")
        :format(patience * leash.seconds))
    end
  end
  if heap_bytes() > base_bytes + COLLECT_AT * leash.bytes then
    collectgarbage()
    if heap_bytes() > base_bytes + leash.bytes and not (guard.relieve and guard.relieve()) then
      sandbox.fail(nil, guard.too_large())
    end
  end
  left = TICKS_A_CHECK
end
jit.off(check)

---Passes on what pcall gave, unless a limit caused it.
local function unless_stopped(ok, ...)
  if not ok and rawequal(..., sandbox.STOP) then
    error(sandbox.STOP)
  elseif not ok and ... == NO_MEMORY then
    sandbox.fail(nil, guard.too_large())
  end
  return ok, ...
end

---Before a user's file is compiled.
function guard.open()
  leash = require("leash")
  sandbox.define(TICK, function()
    left = left - 1
    if left < 0 then
      check()
    end
  end)
  sandbox.define("pcall", function(...)
    return unless_stopped(pcall(...))
  end)
end

---Begins a stretch of a user's code, from the file that `sandbox.running` names.
---@param times number? how many times the usual time it may take; it is then held only to the memory that it adds
function guard.start(times)
  patience, base_bytes, is_first_check, deadline = times or 1, times and heap_bytes() or 0, true, nil
  is_running, charged_bytes = true, 0
  leash.hold(sandbox.running, patience * leash.seconds, base_bytes + CEILING * leash.bytes)
end

function guard.stop()
  is_running = false
  leash.hold()
end

---@param bytes number that the host keeps for the running pattern, outside Lua's heap
function guard.check_kept(bytes)
  if bytes > leash.bytes then
    sandbox.fail(nil, guard.too_large())
  end
end

---Adds to what it keeps for this stretch.
---@param bytes number
function guard.charge(bytes)
  charged_bytes = charged_bytes + bytes
  guard.check_kept(charged_bytes)
end

---@param step function of a user's, with one result
---@param times number as for guard.start()
---@return function
function guard.wrap(step, times)
  return function(...)
    guard.start(times)
    local result = step(...)
    guard.stop()
    return result
  end
end

---@param step function
---@param argument any
---@return boolean ok
---@return any result or a message that begins with the file
function guard.attempt(step, argument)
  local ok, result = pcall(sandbox.protect, step, argument)
  if not ok and is_running then
    guard.stop()
    -- Lua has no line for an allocation that failed.
    result = result == NO_MEMORY and sandbox.running .. ": " .. guard.too_large() or result
  end
  return ok, result
end
jit.off(guard.attempt)

---@param root table
---@return boolean whether a good part of the limit can be reached from it
function guard.is_heavy(root)
  local bytes, seen, pending = 0, {}, { root }
  local function visit(value)
    local kind = type(value)
    bytes = bytes + 8
    if (kind == "table" or kind == "function" or kind == "string") and not seen[value] then
      seen[value], bytes = true, bytes + (kind == "string" and #value or 64)
      pending[#pending + 1] = kind ~= "string" and value or nil
    end
    return bytes > leash.bytes / 16
  end
  while pending[1] do
    local item = table.remove(pending)
    if type(item) == "table" then
      for key, value in next, item do
        if visit(key) or visit(value) then
          return true
        end
      end
    else
      for i = 1, debug.getinfo(item, "u").nups do
        visit(select(2, debug.getupvalue(item, i)) or false)
      end
    end
  end
  return bytes > leash.bytes / 16
end

local NAME = "^[%w_\128-\255]+"

---@param text string valid Lua
---@param at integer
---@return integer last the end of the token there; blanks, a comment and a string are tokens too
local function token_end(text, at)
  local is_comment, quote = text:find("^%-%-", at), text:match("^['\"]", at)
  local level = text:match("^%[(=*)%[", is_comment and at + 2 or at)
  if level then
    return (select(2, text:find("]" .. level .. "]", at, true)))
  elseif quote then
    repeat
      local found = assert(text:find("[\\" .. quote .. "]", at + 1))
      at = text:sub(found, found) == quote and found or found + 1
    until at == found
    return at
  end
  return select(2, text:find(is_comment and "^[^\r\n]*" or NAME, at)) or select(2, text:find("^%s+", at)) or at
end

---@param text string valid Lua
---@return string the same, on the same lines, with a tick wherever it can come back to
function guard.instrument(text)
  local call = " " .. TICK .. "(); "
  local parts = { text:match("^\239\187\191#[^\r\n]*") or text:match("^\239\187\191") or text:match("^#[^\r\n]*") }
  local at, in_head, goto_part = #(parts[1] or "") + 1, false, nil
  while at <= #text do
    local token = text:sub(at, token_end(text, at))
    parts[#parts + 1], at = token, at + #token
    if not (token:find("^%s") or token:find("^%-%-")) then
      if token == "do" or token == "repeat" or (in_head and token == ")") then
        parts[#parts] = token .. call
      elseif goto_part and token:find(NAME) and load("local " .. token) then -- else 'goto' is a name itself
        parts[goto_part] = call .. "goto"
      end
      in_head = token == "function" or (in_head and token ~= ")")
      goto_part = token == "goto" and #parts or nil
    end
  end
  return table.concat(parts)
end

return guard
