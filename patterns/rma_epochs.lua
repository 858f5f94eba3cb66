-- An origin cannot access a target before that has posted, and a target cannot end its epoch before all origins
-- have completed. MPI is free to block the origin in start, in an access or in complete.
local POST_EARLIER = "Call MPI_Win_post earlier on the target, or even out the work that it does before."

---@type sw.Pattern
return {
  description = "How long did origins wait for a post, and targets for a complete?",
  borrows = true,
  stateless = true,
  metrics = {
    {
      id = "mpi_rma_sync_late_post", parent = "mpi_rma_sync_active", order = 2, name = "Late post",
      wait = "pair", delay = "late_post", advice = POST_EARLIER,
      description = "From the entry of MPI_Win_start or MPI_Win_complete to the last target's MPI_Win_post during it.",
    },
    {
      id = "mpi_rma_comm_late_post", parent = "mpi_rma_communication", name = "Late post in an access",
      wait = "pair", delay = "access_late_post", advice = POST_EARLIER,
      description = "From the start of a put, get or accumulate to the last target's MPI_Win_post during it.",
    },
    {
      id = "mpi_rma_early_wait", parent = "mpi_rma_sync_active", order = 3, name = "Early wait",
      wait = "pair", delay = "early_wait",
      description = "From the entry of MPI_Win_wait to the last origin's MPI_Win_complete.",
      advice = "Call MPI_Win_complete right after the last access, and give the target work before MPI_Win_wait.",
    },
    {
      id = "mpi_rma_late_complete", parent = "mpi_rma_early_wait", name = "Late complete",
      description = "The part of that wait after the last access to this rank had been issued.",
    },
  },

  on_rma = function(call, report)
    local post, complete = call.last_post, call.last_complete
    if post and post.enter_ns < call.leave_ns then
      if call.kind == "rma_access" then
        report:wait("mpi_rma_comm_late_post", call, post.enter_ns - math.min(call.time_ns, post.enter_ns), post)
      else
        report:wait("mpi_rma_sync_late_post", call, post.enter_ns - call.enter_ns, post)
      end
    elseif complete and complete.enter_ns > call.enter_ns then
      local until_ns = math.min(complete.enter_ns, call.leave_ns)
      report:wait("mpi_rma_early_wait", call, until_ns - call.enter_ns, complete)
      local idle_ns = until_ns - math.max(call.last_access_ns, call.enter_ns)
      report:add("mpi_rma_late_complete", call.path, math.max(idle_ns, 0))
    end
  end,
}
