-- A receive entered at 20 ms whose send begins at 70 ms is charged 50 ms.
-- The waits inside one MPI_Waitall overlap, so the last send counts, not the sum.
local late_sender_ns = require("lib.mpi").late_sender_ns

---@type sw.Pattern
return {
  description = "How long did receiving calls wait for a send that had not begun?",
  borrows = true,
  sifted = true,
  stateless = true,
  metrics = {
    {
      id = "mpi_latesender", parent = "mpi_point2point", order = 1, name = "Late sender",
      wait = "pair", delay = "latesender",
      description = "From the entry of a blocking receive or wait to the entry of the last send that it completes.",
      advice = "Even out the work that the sender does before it sends, or send earlier. "
        .. "If that cannot be done, post MPI_Irecv and compute something else before waiting.",
    },
    {
      id = "mpi_sls_count", parent = "syncs_recv", unit = "occ", name = "Late senders",
      description = "Late-sender waits for a message of length 0.",
    },
    {
      id = "mpi_cls_count", parent = "comms_recv", unit = "occ", name = "Late senders",
      description = "Late-sender waits for a message with data.",
    },
  },

  on_completion = function(call, report)
    local ns = late_sender_ns(call, call.last_send)
    if ns > 0 then
      report:wait("mpi_latesender", call, ns, call.last_send)
      report:add(call.last_send_bytes > 0 and "mpi_cls_count" or "mpi_sls_count", call.path, 1)
    end
  end,
}
