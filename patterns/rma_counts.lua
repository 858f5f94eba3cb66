-- Accesses are counted at the origin alone.
local mpi = require("lib.mpi")

local function count(id, parent, name, description, sum)
  local unit = id:find("^bytes") and "bytes" or "occ"
  return { id = id, parent = parent, unit = unit, name = name, description = description, sum = sum, order = 20 }
end

local COUNTER = mpi.by_name({
  { "syncs_rma_active", "win_fence", "win_post", "win_start", "win_complete", "win_wait", "win_test" },
  { "syncs_rma_passive", "win_lock.*", "win_unlock.*", "win_flush.*", "win_sync" },
  { "comms_rma_puts", "r?put", "r?accumulate" },
  { "comms_rma_gets", "r?get" },
  { "comms_rma_atomics", "r?get_accumulate", "fetch_and_op", "compare_and_swap" },
})

---@param call sw.Site
---@param partners integer
---@param active integer
---@param report sw.Report
local function count_pairs(call, partners, active, report)
  report:add("mpi_rma_pairsync_count", call.path, partners)
  report:add("mpi_rma_pairsync_unneeded_count", call.path, partners - active)
end

---@type sw.Pattern
return {
  description = "How many one-sided operations were there, and how many bytes did they move?",
  borrows = true,
  stateless = true,
  metrics = {
    count("syncs_rma", "syncs", "One-sided", "Calls that open or close an epoch.", true),
    count("syncs_rma_active", "syncs_rma", "Active target", "Calls of fence, post, start, complete, wait and test."),
    count("syncs_rma_passive", "syncs_rma", "Passive target", "Calls of lock, unlock, flush and sync."),
    count("comms_rma", "comms", "One-sided", "Accesses to windows.", true),
    count("comms_rma_puts", "comms_rma", "Puts", "Calls of put and accumulate."),
    count("comms_rma_gets", "comms_rma", "Gets", "Calls of get."),
    count("comms_rma_atomics", "comms_rma", "Atomics", "Calls that both change and fetch."),
    count("bytes_rma", "bytes", "One-sided", "Bytes of accesses to windows.", true),
    count("bytes_put", "bytes_rma", "Put", "Bytes to the target."),
    count("bytes_get", "bytes_rma", "Got", "Bytes from the target."),
    count("mpi_rma_pairsync_count", nil, "One-sided pair synchronizations",
      "Partners of each fence, complete and wait."),
    count("mpi_rma_pairsync_unneeded_count", "mpi_rma_pairsync_count", "Unneeded", "Those without an access."),
  },

  on_rma = function(call, report)
    if call.kind == "rma_access" then
      report:add("bytes_put", call.path, call.sent)
      report:add("bytes_get", call.path, call.received)
    elseif call.op == "complete" or call.op == "wait" then
      count_pairs(call, call.partners, call.active_partners, report)
    end
  end,

  on_collective = function(member, report)
    if member.op == "win_fence" then
      count_pairs(member, member.comm_size, member.active_partners, report)
    end
  end,

  on_profile = function(profile, report)
    local id = profile.paradigm == "mpi" and COUNTER[profile.name]
    if id then
      report:add(id, profile.path, profile.visits)
    end
  end,
}
