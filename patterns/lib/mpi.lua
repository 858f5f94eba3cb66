-- What the built-in patterns agree on about MPI calls.
local names = require("lib.names")

local mpi = {}
local min, max = math.min, math.max

---A table by an MPI function's name, filled on first use. Letter case is ignored, as Scalasca does.
---@param rules string[][] as for names.classify, with patterns for names without "mpi_"
---@return table<string, string|false>
function mpi.by_name(rules)
  return names.classify(rules, function(name)
    return (name:lower():gsub("^mpi_", ""):gsub("_c$", ""))
  end)
end

---How a call that completes messages can wait.
mpi.blocking = mpi.by_name({
  { "never", "test.*" },
  { "for receiver", "send", "ssend", "wait.*" },
  { "sendrecv", "sendrecv.*" },
})
local blocking = mpi.blocking

---How long a call waited for a send that it received; 0 or less if it did not.
---@param call sw.Site
---@param send sw.Site?
---@return number
function mpi.late_sender_ns(call, send)
  if not send or send.enter_ns <= call.enter_ns or blocking[call.name] == "never" then
    return 0
  end
  return min(send.enter_ns, call.leave_ns) - call.enter_ns
end

---Whether the trace shows every call's end and partner, so that what is not waiting is known to be something else.
---@param run table
---@return boolean
function mpi.is_whole(run)
  return not run.partial and run.unmatched_receives + run.unmatched_collectives + run.open_calls == 0
end

---How long a member was in a collective before the partner came; 0 or less if it was not.
---@param member sw.Collective
---@param partner sw.Site?
---@return number
function mpi.early_ns(member, partner)
  return partner and min(partner.time_ns, member.end_ns) - member.time_ns or 0
end

---How long a member stayed after all had come and the first had left.
---@param member sw.Collective
---@param last sw.Site
---@param first_end_ns number
---@return number
function mpi.completion_ns(member, last, first_end_ns)
  return max(member.end_ns - max(first_end_ns, last.time_ns), 0)
end

return mpi
