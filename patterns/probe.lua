-- An MPI_Probe entered at 20 ms for a message whose send begins at 70 ms is charged 50 ms. The receive that
-- follows finds its message there, so the late-sender pattern sees nothing.

---@type sw.Pattern
return {
  description = "How long did blocking probes wait for a send that had not begun?",
  borrows = true,
  stateless = true,
  metrics = {
    {
      id = "mpi_probe_wait", parent = "mpi_point2point", order = 4, name = "Late sender in a probe",
      wait = "pair", delay = "probe",
      description = "From the entry of MPI_Probe or MPI_Mprobe to the entry of the send that it finds.",
      advice = "Even out the work that the sender does before it sends, or send earlier. "
        .. "If the rank has other work, look for the message with MPI_Iprobe in between.",
    },
  },

  on_probe = function(message, report)
    local send = message.send
    if send and send.enter_ns > message.enter_ns and not message.name:find("^MPI_[Ii]") then
      report:wait("mpi_probe_wait", message, math.min(send.enter_ns, message.leave_ns) - message.enter_ns, send)
    end
  end,
}
