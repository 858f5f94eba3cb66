-- An MPI_Wait entered at 20 ms for an MPI_Iallreduce that the last rank starts at 70 ms is charged 50 ms.
-- Time that the same call waited for a message or for another collective is not charged again.
local mpi = require("lib.mpi")

local charged_until_ns = -math.huge

---@type sw.Pattern
return {
  description = "How long did ranks wait for a non-blocking collective that another rank had not started?",
  borrows = true,
  metrics = {
    {
      id = "mpi_nbc_wait", parent = "mpi_point2point", order = 6, name = "Wait for a non-blocking collective",
      wait = "rooted", delay = "nbc",
      description = "From the entry of the wait that completes a non-blocking collective to its start on the last "
        .. "rank whose data is needed.",
      advice = "Even out the work before the collective is started, start it earlier, "
        .. "or put more independent work between its start and the wait.",
    },
  },

  on_collective = function(member, report)
    local partner = member.awaited
    if partner and not member.blocking and mpi.blocking[member.name] ~= "never" then
      local until_ns = math.min(partner.time_ns, member.leave_ns)
      local from_ns = math.max(member.enter_ns, member.last_message_ns, charged_until_ns)
      report:wait("mpi_nbc_wait", member, until_ns - from_ns, partner)
      charged_until_ns = math.max(charged_until_ns, until_ns)
    end
  end,
}
