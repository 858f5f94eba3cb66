-- The frame of the report: what the shares are of, the verdict, and notes on how far the trace can be trusted.
local mpi = require("lib.mpi")
local words = require("lib.words")

local OVERHEAD_SHARE, SHORT_SECONDS = 0.02, 0.01

---@param run table
---@return boolean whether there are several jobs, each of one rank
local function is_split(run)
  return run.jobs > 1 and run.jobs == run.processes
end

---Start-up and shutdown are outside all shares. Waiting in MPI_Finalize is not: it is the program's imbalance.
---@param results sw.Results
---@return number
local function start_and_end(results)
  return results:total("mpi_init_exit") - results:total("mpi_finalize_wait")
end

---@param results sw.Results
---@return number
local function waiting(results)
  local seconds = 0
  for _, metric in ipairs(results.metrics) do
    seconds = seconds + (metric.wait and not metric.by_user and results:total(metric.id) or 0)
  end
  return seconds
end

---@param items any[][] each a count, a noun, its plural (or false) and what follows it
---@return string? a list of those above 0
local function nonzero(items)
  local parts = {}
  for _, item in ipairs(items) do
    parts[#parts + 1] = item[1] > 0 and words.count(item[1], item[2], item[3] or nil) .. (item[4] or "") or nil
  end
  return parts[1] and words.list(parts)
end

---@param run table
---@param report sw.Verdict
local function note_gaps(run, report)
  local lacking = nonzero({
    { run.missing_ranks, "rank", false, " without a trace" },
    { run.unfinished_processes, "process", "processes", " that did not finish" },
    { run.damaged_blocks, "damaged block" },
    { run.lost_events, "event", false, " that the collector had to drop" },
  })
  if lacking then
    report:note("The trace is partial, and so are these results: it has " .. lacking .. ".")
  end
  local unmatched = nonzero({
    { run.unmatched_sends, "send" }, { run.unmatched_receives, "receive" },
    { run.unmatched_collectives, "collective call" },
  })
  if unmatched then
    report:note("Partners are missing for " .. unmatched .. "; waiting for those is not counted.")
  end
  if run.open_calls > 0 then
    report:note(words.count(run.open_calls, "call") .. " never returned; whom that waited for is not known.")
  end
  for _, warning in ipairs(run.warnings) do
    report:note(warning)
  end
end

---@param run table
---@param report sw.Verdict
local function note_clocks(run, report)
  local clocks = run.clock_correction
  if not clocks then
    return
  end
  local text = ("Clocks were corrected by up to %s and %.1f ppm of drift"):format(
    words.time(clocks.largest_offset_seconds), clocks.largest_drift_ppm)
  if clocks.repairs > 0 then
    text = ("%s. %s still came before the send, and moved by up to %s"):format(
      text, words.count(clocks.repairs, "receive"), words.time(clocks.largest_repair_seconds))
  end
  if clocks.hosts_without_messages > 0 then
    text = text .. ". " .. words.count(clocks.hosts_without_messages, "host") .. " could be aligned only roughly"
  end
  report:note(text .. ".")
end

---@type sw.Pattern
return {
  description = "How did the run go as a whole, and can its trace be trusted?",

  summary = function(results, document)
    local run, outside = results.run, start_and_end(results)
    local total = math.max(results:total("time") - outside, 0)
    local waits = math.min(waiting(results), results:total("mpi") - outside) -- a flush can lie inside a wait
    document.total_seconds, document.breakdown = total, {}
    document.headline = ("%s: %s%s on %s, %s, %s"):format(run.program ~= "" and run.program or "trace",
      words.count(run.processes, "process", "processes"),
      run.threads > run.processes and " with " .. words.count(run.threads, "thread") or "",
      words.count(run.hosts, "host"), words.time(run.seconds), words.count(run.events, "event"))
    for _, part in ipairs({
      { "computation", results:total("comp") }, { "waiting", waits },
      { "other MPI", results:total("mpi") - outside - waits }, { "file I/O", results:total("posix_io") },
      { "tracing", results:total("overhead") },
    }) do
      if part[2] > 0.0005 * total and total > 0 then
        table.insert(document.breakdown, { name = part[1], seconds = part[2], share = part[2] / total })
      end
    end
  end,

  findings = function(results, report)
    local run, outside, overhead = results.run, start_and_end(results), results:total("overhead")
    note_gaps(run, report)
    note_clocks(run, report)
    if is_split(run) then
      report:note(("Each of the %d processes was an MPI job of its own. If they were meant to be one, the launcher "
        .. "belongs to another MPI than the program."):format(run.jobs))
    elseif run.jobs > 1 then
      report:note(("The trace holds %d MPI jobs; the ranks of later ones continue the numbering."):format(run.jobs))
    end
    if results.total_seconds < SHORT_SECONDS * run.processes then
      report:note(("The run lasts less than %s, so noise can decide its shares."):format(words.time(SHORT_SECONDS)))
    end
    if run.crowded_hosts > 0 then
      report:note(("%s had more ranks than processors, which inflates waits and the time in MPI.")
        :format(words.count(run.crowded_hosts, "host")))
    end
    if overhead > OVERHEAD_SHARE * results.total_seconds then
      report:note(("The collector held the program up for %s of the run, which can make other ranks wait.")
        :format(words.percent(overhead / results.total_seconds)))
    end
    if outside > 0.01 * results.total_seconds then
      report:note(("MPI's start-up and shutdown took %s a process, and are outside all shares.")
        :format(words.time(outside / run.processes)))
    end
  end,

  verdict = function(results, document)
    local count, run = #document.findings, results.run
    local whole = mpi.is_whole(run)
    document.healthy = count == 0 and whole and not is_split(run)
    if count == 0 and is_split(run) then
      document.verdict = "No finding, but the processes did not run as one MPI job."
    elseif count > 0 then
      document.verdict = words.count(count, "finding") .. ", by share of all ranks' time:"
    elseif run.messages + run.collectives == 0 and whole then
      document.verdict = "The run is healthy as far as MPI goes: it did not communicate."
    else
      document.verdict = whole and "The run is healthy: no wait or transfer takes a noticeable share of its time."
        or "No finding, but the trace does not show the whole run."
    end
  end,
}
