-- The analyzer follows each wait to the cause that its pattern names. This file says under which metrics the
-- results appear, for a user's waits too: a wait `x` gets `delay_x` and `delay_x_longterm`.

local function sum(id, parent, name, description)
  return { id = id, parent = parent, sum = true, order = 70, name = name, description = description }
end

local GROUPS = {
  sum("delay", nil, "Delay costs", "Waiting time, charged to the code and the rank that made others wait."),
  sum("delay_mpi", "delay", "MPI", "Costs of MPI wait states."),
  sum("delay_p2p", "delay_mpi", "Between two ranks", "Costs of waits for one partner."),
  sum("delay_collective", "delay_mpi", "Collective", "Costs of waits in collectives."),
  sum("waitstates_direct_vs_indirect", nil, "Waits by origin", "Waits for one partner, by what held that up."),
  sum("mpi_wait_direct", "waitstates_direct_vs_indirect", "Direct", "The partner had more work."),
  sum("mpi_wait_indirect", "waitstates_direct_vs_indirect", "Indirect", "The partner had itself been waiting."),
  sum("waitstates_propagating_vs_terminal", nil, "Waits by effect", "Waits for one partner, by what they led to."),
  sum("mpi_wait_propagating", "waitstates_propagating_vs_terminal", "Propagating", "They made another rank wait."),
  sum("mpi_wait_terminal", "waitstates_propagating_vs_terminal", "Terminal", "They made no other rank wait."),
}

local ABBREVIATED = { latesender = "ls", latereceiver = "lr" } -- as Scalasca has them

---@param wait sw.Metric
---@param list sw.Metric[]
local function add_parts(wait, list)
  local kind = wait.delay or wait.id
  local function part(name, id, parent, title, description)
    list[#list + 1] = {
      id = id, parent = parent, name = title, description = description, part = name, part_of = wait.id,
    }
  end
  local group = not wait.delay and "delay" or wait.wait == "pair" and "delay_p2p" or "delay_collective"
  local both = "delay_" .. kind .. "_aggregate"
  local aggregate = sum(both, not wait.refines and group or nil, wait.name, "Costs of " .. wait.id .. ".")
  list[#list + 1], aggregate.part_of = aggregate, wait.id
  part("short_term", "delay_" .. kind, both, "Short-term", "What this delay caused directly.")
  part("long_term", "delay_" .. kind .. "_longterm", both, "Long-term", "What it caused through other waits.")
  if wait.wait == "pair" and not wait.refines then
    for _, name in ipairs({ "direct", "indirect", "propagating", "terminal" }) do
      local suffix = not name:find("direct") and ABBREVIATED[kind] or kind
      part(name, "mpi_wait_" .. name .. "_" .. suffix, "mpi_wait_" .. name, wait.name, "Of " .. wait.id .. ".")
    end
  end
end

---@type sw.Pattern
return {
  description = "Which code, on which rank, made the others wait, and how did the waits spread?",
  needs_causes = true,
  metrics = function(others)
    local list = { unpack(GROUPS) }
    for _, metric in ipairs(others) do
      if metric.wait then
        add_parts(metric, list)
      end
    end
    return list
  end,
}
