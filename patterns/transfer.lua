-- What is left of communication and synchronization when all waiting is taken out.
local mpi = require("lib.mpi")
local words = require("lib.words")

local FINDING_SHARE = 0.2

---@type sw.Pattern
return {
  description = "Does communication take long even where nobody is late?",
  findings = function(results, report)
    local busy, inside, seconds, top = {}, {}, 0, nil
    for _, metric in ipairs(results.metrics) do
      local whole = metric.id == "mpi_communication" or metric.id == "mpi_synchronization"
      inside[metric.id] = whole or (inside[metric.parent] and not metric.wait)
      if whole or (metric.wait and inside[metric.parent] and not metric.by_user) then
        for node, _, value in results:each(metric.id) do
          busy[node] = (busy[node] or 0) + (whole and value or -value)
          seconds = seconds + (whole and value or -value)
        end
      end
    end
    if seconds <= FINDING_SHARE * results.total_seconds or not mpi.is_whole(results.run) then
      return
    end
    for _, row in ipairs(results:rows("mpi", math.huge)) do
      top = (busy[row.node] or 0) > (top and busy[top.node] or 0) and row or top
    end
    report:finding({
      id = "mpi_transfer", title = "Communication itself", seconds = seconds, row = top,
      text = ("MPI calls take %s of the run although their partners are there, most of all %s"):format(
        words.percent(seconds / results.total_seconds), top and words.place(results, top.node)),
      advice = "Send fewer and larger messages, send less data, or overlap the transfers with computation. "
        .. "If ranks share cores, give each its own.",
    })
  end,
}
