-- How patterns see the records of replay/situations.h: in place through the FFI, or as copies in plain tables.
-- A field whose name starts with _ there is read through a getter here.
local ffi = require("ffi")

local records = {}

local PHASES = { "fork", "join" }

---@param compute fun(key: any): any
---@return table
local function memo(compute)
  return setmetatable({}, {
    __index = function(known, key)
      known[key] = compute(key)
      return rawget(known, key)
    end,
  })
end

---@param desk any
---@return table<string, fun(record: any): any>
local function site_getters(desk)
  local getters = {}
  for _, field in ipairs({ "name", "role", "paradigm" }) do
    local texts = memo(function(node)
      desk.view_node(desk, node)
      return desk.node[field] ~= nil and ffi.string(desk.node[field]) or ""
    end)
    getters[field] = function(record)
      return texts[record._node]
    end
  end
  local callpaths = memo(function(node)
    local names, ordered = {}, {}
    repeat
      desk.view_node(desk, node)
      names[#names + 1] = desk.node.name ~= nil and ffi.string(desk.node.name) or nil
      node = desk.node.name ~= nil and desk.node.parent or -1
    until node < 0
    for i = #names, 1, -1 do
      ordered[#ordered + 1] = names[i]
    end
    return table.concat(ordered, "/")
  end)
  getters.callpath = function(record)
    return callpaths[record._node]
  end
  return getters
end

---Getters for the coded fields of a type that are no sites.
---@param desk any
---@param kinds {name: string, ops: string[]}[]
---@return table<string, table<string, fun(record: any): any>> by type
local function coded_getters(desk, kinds)
  local ops = {}
  for _, kind in ipairs(kinds) do
    ops[kind.name] = kind.ops
  end
  local by_kind = {
    kind = function(record)
      return kinds[record._kind].name
    end,
    op = function(record)
      return kinds[record._kind].ops[record._op]
    end,
  }
  local collectives, transfers = ops.coll_begin, ops.io
  return {
    raw = by_kind,
    rma = by_kind,
    sync = by_kind,
    profile = {
      phase = function(record)
        return PHASES[record._phase]
      end,
      file = function(record)
        return ffi.string(desk.source_file(desk, record.path))
      end,
    },
    meeting = {
      op = function(record)
        return collectives[record._op] or ""
      end,
    },
    file_access = {
      op = function(record)
        return transfers[record._op] or ""
      end,
      file = function(record)
        return ffi.string(desk.file_name(desk, record._file))
      end,
    },
  }
end

---@param getters table<string, fun(record: any): any>
---@return table
local function metatable_of(getters)
  return {
    __index = function(record, key)
      local getter = getters[key]
      if not getter then
        error(("this record has no field '%s'"):format(tostring(key)), 0)
      end
      return getter(record)
    end,
    __metatable = false,
  }
end

---Compares the key with each name in turn, which leaves nothing to do in compiled code. It makes no tail calls, since
---the compiler gives up a loop with more than a few of those.
---@param getters table<string, fun(record: any): any>
---@param otherwise function
---@return function
local function unrolled_index(getters, otherwise)
  local constants, branches = {}, {}
  for key in next, getters do
    constants[#constants + 1] = ("local get_# = getters['#']"):gsub("#", key)
    branches[#branches + 1] = ("if key == '#' then return (get_#(record)) end"):gsub("#", key)
  end
  local source = "local getters, otherwise = ... %s return function(record, key) %s return otherwise(record, key) end"
  source = source:format(table.concat(constants, " "), table.concat(branches, " "))
  return assert(load(source, "=[host]"))(getters, otherwise)
end

---@param getters table<string, fun(record: any): any>
---@return fun(record: any): table
local function mark_copier(getters)
  local meta = metatable_of(getters)
  return function(record)
    local values = {}
    for i = 1, record._count do
      values[i] = record._values[i - 1]
    end
    return setmetatable({
      enter_ns = record.enter_ns, leave_ns = record.leave_ns, time_ns = record.time_ns, location = record.location,
      rank = record.rank, path = record.path, _node = record._node, name = ffi.string(record._name), values = values,
    }, meta)
  end
end

---@param desk any
---@param declarations string
---@param kinds {name: string, ops: string[]}[]
---@return table<string, fun(record: any): table> copiers by record type, made on first use
function records.new(desk, declarations, kinds)
  local common, coded = site_getters(desk), coded_getters(desk, kinds)
  local absent = { location = -1 }
  local copiers
  copiers = memo(function(name)
    local getters, fields = {}, {}
    for _, set in ipairs({ common, coded[name] }) do
      for key, getter in pairs(set) do
        getters[key] = getter
      end
    end
    for ctype, field in declarations:match("struct sw_" .. name .. " (%b{})"):gmatch("([%w_]+) ([%w_]+);") do
      local value = "record." .. field
      if ctype == "sw_site" then
        getters[field:sub(2)] = assert(load(
          ("return function(record) local site = %s return site.location >= 0 and site or nil end"):format(value),
          "=[host]"
        ))()
        value = ("%s.location >= 0 and copy_site(%s) or absent"):format(value, value)
      end
      fields[#fields + 1] = field .. " = " .. value
    end
    local meta = metatable_of(getters)
    ffi.metatype("struct sw_" .. name, { __index = unrolled_index(getters, meta.__index) })
    local source = "local meta, copy_site, absent = ... return function(record) return setmetatable({%s}, meta) end"
    local make = assert(load(source:format(table.concat(fields, ", ")), "=[host]"))
    return make(meta, name ~= "site" and copiers.site, absent)
  end)
  copiers.hit = mark_copier(common)
  return copiers
end

return records
