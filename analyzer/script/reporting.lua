-- The `report` that handlers get: it adds to the columns of the batch's location, and lists waits on the desk.
local ffi = require("ffi")
local marks = require("marks")
local sandbox = require("sandbox")

local reporting = {}

---@param desk any
---@param catalogue sw.Catalogue
---@return sw.Report
function reporting.new(desk, catalogue)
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

  local so_far
  if bit.band(catalogue.wanted, 2 ^ ffi.C.SW_ON_mark) ~= 0 then
    local add_to_column = add
    local count
    count, so_far = marks.new_totals(desk.batch, catalogue)
    function add(number, path, value)
      add_to_column(number, path, value)
      count(number, value)
    end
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
      desk.add_to_label(desk, number, path, tostring(label), value)
    end
  end

  function methods.wait(_, id, call, ns, cause)
    local number = waits[id] or refuse(id)
    -- A member that ties with the last has not waited, but has met the others all the same.
    if ns <= 0 and not (ns == 0 and reaches[id] == "all" and cause and cause.location ~= call.location) then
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

  function methods.so_far(_, id)
    if desk.batch.counts[ffi.C.SW_ON_mark] == 0 then
      error("report:so_far can be called only at a probe", 0)
    end
    return so_far(id)
  end

  return sandbox.read_only(methods, "report")
end

return reporting
