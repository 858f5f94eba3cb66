-- MPI may take a lock in MPI_Win_lock, at the first access or as late as MPI_Win_unlock. Whichever of these calls
-- lasted until another rank released a conflicting lock is charged up to that release.
local ADVICE = "Hold the lock for the accesses alone, take a shared lock where they allow it, "
  .. "or spread the contended data over more targets."

---@type sw.Pattern
return {
  description = "How long did ranks wait for a window's lock that another rank held?",
  borrows = true,
  stateless = true,
  metrics = {
    {
      id = "mpi_rma_sync_lock_competition", parent = "mpi_rma_sync_passive", name = "Lock contention",
      wait = "pair", delay = "lock", advice = ADVICE,
      description = "From the entry of a lock or unlock call to the last release of a conflicting lock during it.",
    },
    {
      id = "mpi_rma_comm_lock_competition", parent = "mpi_rma_communication", name = "Lock contention in an access",
      wait = "pair", delay = "access_lock", advice = ADVICE,
      description = "The same in a put, get or accumulate.",
    },
  },

  on_rma = function(call, report)
    local release = call.last_release
    if release then
      local id = call.kind == "rma_access" and "mpi_rma_comm_lock_competition" or "mpi_rma_sync_lock_competition"
      report:wait(id, call, release.enter_ns - call.enter_ns, release)
    end
  end,
}
