-- A send entered at 10 ms that is still there when its receive is posted at 40 ms is charged 30 ms.
-- Scalasca counts that only in some calls, and only if the call had no late sender; the rest has its own metric,
-- which is set aside so that the critical path and the other delay costs stay Scalasca's.
local mpi = require("lib.mpi")

local late_sender_ns, max = mpi.late_sender_ns, math.max

local ADVICE = "Even out the work that the receiver does before it posts the receive, or post it earlier. "
  .. "With MPI_Isend the sender can go on in the meantime."

---@type sw.Pattern
return {
  description = "How long did sending calls wait for a receive that had not been posted?",
  borrows = true,
  sifted = true,
  stateless = true,
  metrics = {
    {
      id = "mpi_latereceiver", parent = "mpi_point2point", order = 2, name = "Late receiver",
      wait = "pair", delay = "latereceiver", advice = ADVICE,
      description = "From the entry of MPI_Send, MPI_Ssend or a wait without a late sender to the last posting of "
        .. "a matching receive during that call.",
    },
    {
      id = "mpi_latereceiver_wo", parent = "mpi_latereceiver", name = "Wrong order",
      description = "Late receivers while an older message of the same sender had no receive yet.",
    },
    {
      id = "mpi_exchange_latereceiver", parent = "mpi_point2point", order = 3, name = "Late receiver in an exchange",
      wait = "pair", delay = "exchange", aside = true, advice = ADVICE,
      description = "Waiting for a receive in MPI_Sendrecv, or in MPI_Waitall after its last late sender had begun.",
    },
    {
      id = "mpi_slr_count", parent = "syncs_send", unit = "occ", name = "Late receivers",
      description = "Late-receiver waits for a message of length 0.",
    },
    {
      id = "mpi_clr_count", parent = "comms_send", unit = "occ", name = "Late receivers",
      description = "Late-receiver waits for a message with data.",
    },
  },

  on_completion = function(call, report)
    local receive = call.last_receive
    if not receive or receive.enter_ns <= call.enter_ns then
      return
    end
    local blocking, sender_ns = mpi.blocking[call.name], max(late_sender_ns(call, call.last_send), 0)
    local ns = receive.enter_ns - call.enter_ns - sender_ns
    if blocking == "for receiver" and sender_ns == 0 then
      report:wait("mpi_latereceiver", call, ns, receive)
      report:add(call.last_receive_bytes > 0 and "mpi_clr_count" or "mpi_slr_count", call.path, 1)
      report:add("mpi_latereceiver_wo", call.path, call.overtakes and ns or 0)
    elseif blocking == "for receiver" or blocking == "sendrecv" then
      report:wait("mpi_exchange_latereceiver", call, ns, receive)
    end
  end,
}
