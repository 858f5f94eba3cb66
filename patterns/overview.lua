-- The frame of the report: what the shares are of, the verdict, and notes on how far the trace can be trusted.
local machine = require("lib.machine")
local mpi = require("lib.mpi")
local shares = require("lib.shares")
local words = require("lib.words")

local OVERHEAD_SHARE, OFF_CPU_SHARE, SHORT_SECONDS = 0.02, 0.1, 0.01

---@param run table
---@return boolean whether there are several jobs, each of one rank
local function is_split(run)
  return run.jobs > 1 and run.jobs == run.processes
end

---@param results sw.Results
---@param pair string[] one of shares.OUTSIDE
---@return number
local function left_out(results, pair)
  return results:total(pair[1]) - (pair[2] and results:total(pair[2]) or 0)
end

---@param results sw.Results
---@return any[][] parts each a name and seconds
---@return number idle the part of idle threads
local function parts_of(results)
  local waits, waiting, rates, idle = {}, 0, shares.idle_rates(results), results:total("omp_idle_threads")
  for _, metric in ipairs(results.metrics) do
    local counts = metric.wait and not (metric.quiet or metric.by_user)
    local paradigm = metric.id:match("^%l*")
    waits[paradigm] = (waits[paradigm] or 0) + (counts and results:total(metric.id) or 0)
  end
  for node, seconds in pairs(shares.outside(results)) do
    idle = idle - seconds * (rates[node] or 0)
  end
  local function rest_of(paradigm, id, outside)
    local seconds = results:total(id) - (outside and left_out(results, outside) or 0)
    local waited = math.min(waits[paradigm], seconds) -- a flush can lie inside a wait
    waiting = waiting + waited
    return seconds - waited
  end
  local in_mpi, in_shmem = rest_of("mpi", "mpi", shares.OUTSIDE[1]), rest_of("shmem", "shmem", shares.OUTSIDE[2])
  local in_openmp, in_pthread = rest_of("omp", "omp_time"), rest_of("pthread", "pthread_time", shares.OUTSIDE[3])
  local asleep, off_cpu = results:total("sleep"), results:total("off_cpu")
  return {
    { "computation", results:total("comp") - results:total("unrecorded") - asleep - off_cpu },
    { "asleep", asleep }, { "off the CPU", off_cpu },
    { "waiting", waiting }, { "idle threads", idle }, { "other MPI", in_mpi },
    { "other SHMEM", in_shmem }, { "other OpenMP", in_openmp }, { "other thread calls", in_pthread },
    { "file I/O", results:total("posix_io") }, { "tracing", results:total("overhead") },
  }, idle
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
    { run.stopped_processes, "process", "processes", " whose recording stopped early" },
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
    report:note(words.count(run.open_calls, "call") .. " never returned; no wait state is counted there.")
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
  local text = clocks.largest_offset_seconds + clocks.largest_drift_ppm == 0 and "No clock had an offset or a drift"
    or ("Clocks were corrected by up to %s and %.1f ppm of drift"):format(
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

---@param results sw.Results
---@param report sw.Verdict
local function note_left_out(results, report)
  for i, library in ipairs({ "MPI", "SHMEM" }) do
    local seconds = left_out(results, shares.OUTSIDE[i])
    if seconds > 0.01 * results.total_seconds then
      report:note(("%s's start-up and shutdown took %s a process, and are outside all shares.")
        :format(library, words.time(seconds / (results.run.part or results.run).processes)))
    end
  end
  local joining = left_out(results, shares.OUTSIDE[3])
  if joining > 0.01 * results.total_seconds then
    report:note(("The %s spent joining threads while several still ran are outside all shares.")
      :format(words.time(joining)))
  end
  if results:total("unrecorded") > 0 then
    report:note(("Recording was off for %s a thread, which is outside all shares.")
      :format(words.time(results:total("unrecorded") / results.run.threads)))
  end
end

---@param run table
---@param report sw.Verdict
local function note_functions(run, report)
  for key, text in pairs({
    throttled = "Short, frequent functions were traced only at first; samples and their callers have the rest: %s.",
    untraceable = "Some functions could not be traced, such as %s.",
  }) do
    local names, shown = run[key] or {}, key == "throttled" and 8 or 2
    local list = { unpack(names, 1, math.min(#names, shown)) }
    list[#list + 1] = #names > shown and ("more that run.%s lists in the JSON report"):format(key) or nil
    if list[1] then
      report:note(text:format(words.list(list)))
    end
  end
end

---@param part table
---@param report sw.Verdict
local function note_part(part, report)
  local text = ("This covers only a part of the run: from %.9g s to %.9g s"):format(part.from_seconds, part.to_seconds)
  for _, ranks in ipairs(part.ranks) do
    text = text .. (ranks:find("[,-]") and ", ranks " or ", rank ") .. ranks
  end
  for _, region in ipairs(part.regions) do
    text = text .. ", inside " .. region
  end
  report:note(text .. ".")
end

---@type sw.Pattern
return {
  description = "How did the run go as a whole, and can its trace be trusted?",

  summary = function(results, document)
    if results.run.attached then -- attached.lua has the frame for those
      return
    end
    local run, parts, idle = results.run, parts_of(results)
    local total = results:total("time") - results:total("omp_idle_threads") + idle
    for _, pair in ipairs(shares.OUTSIDE) do
      total = math.max(total - left_out(results, pair), 0)
    end
    document.total_seconds, document.breakdown = total, {}
    document.headline = ("%s%s: %s%s on %s, %s, %s"):format(run.program ~= "" and run.program or "trace",
      run.part and " (a part)" or "",
      (run.part and run.part.processes < run.processes and run.part.processes .. " of " or "")
        .. words.count(run.processes, "process", "processes"),
      run.threads > run.processes and " with " .. words.count(run.threads, "thread") or "",
      words.count(run.hosts, "host"), words.time(run.seconds), words.count(run.events, "event"))
    for _, part in ipairs(parts) do
      if part[2] > 0.0005 * total and total > 0 then
        table.insert(document.breakdown, { name = part[1], seconds = part[2], share = part[2] / total })
      end
    end
  end,

  findings = function(results, report)
    local run, overhead = results.run, results:total("overhead")
    if run.part then
      note_part(run.part, report)
    end
    note_gaps(run, report)
    note_clocks(run, report)
    if run.attached then
      return
    end
    if is_split(run) then
      report:note(("Each of the %d processes was an MPI job of its own. If they were meant to be one, the launcher "
        .. "belongs to another MPI than the program."):format(run.jobs))
    elseif run.jobs > 1 then
      report:note(("The trace holds %d MPI jobs; the ranks of later ones continue the numbering."):format(run.jobs))
    end
    if results.total_seconds < SHORT_SECONDS * (run.part or run).processes then
      report:note(("The %s lasts less than %s, so noise can decide its shares.")
        :format(run.part and "part" or "run", words.time(SHORT_SECONDS)))
    end
    if (run.left_out_processes or 0) > 0 then
      report:note(("%s without MPI ran beside the ranks, and %s left out; record such a program by itself."):format(
        words.count(run.left_out_processes, "process", "processes"), run.left_out_processes == 1 and "is" or "are"))
    end
    if results:total("off_cpu") > OFF_CPU_SHARE * results.total_seconds and not machine.holds_any()
      and run.crowded_hosts == 0 then
      report:note(("The program's own code was off the CPU for %s of the run: it shared its cores, or blocked in calls "
        .. "that are not traced ('record --io' traces those on files).")
        :format(words.percent(results:total("off_cpu") / results.total_seconds)))
    end
    if overhead > OVERHEAD_SHARE * results.total_seconds then
      report:note(("The collector held the program up for %s of the run, which can make other ranks wait.")
        :format(words.percent(overhead / results.total_seconds)))
    end
    note_left_out(results, report)
    note_functions(run, report)
  end,

  verdict = function(results, document)
    local count, run = #document.findings, results.run
    if run.attached then
      return
    end
    local whole = mpi.is_whole(run)
    local only_hot = count == 1 and document.findings[1].id == "hotspot"
    document.healthy = (count == 0 or only_hot) and whole and not is_split(run) and not machine.holds_any()
    if count == 0 and is_split(run) then
      document.verdict = "No finding, but the processes did not run as one MPI job."
    elseif count == 0 and machine.holds_any() then
      document.verdict = "No finding in the program, but the machine held it up."
    elseif only_hot and document.healthy then
      document.verdict = "The run is healthy: it loses no noticeable time. Most of it goes to one function:"
    elseif count > 0 then
      document.verdict = words.count(count, "finding") .. ", by share of "
        .. (run.threads == 1 and "the run" or run.threads > run.processes and "all threads' time" or "all ranks' time")
        .. ":"
    elseif run.messages + run.collectives == 0 and run.threads == run.processes and whole then
      document.verdict = "The run is healthy as far as the trace shows: it did not communicate."
    else
      document.verdict = whole and "The run is healthy: no wait or transfer takes a noticeable share of its time."
        or "No finding, but the trace does not show the whole run."
    end
    document.verdict = run.part and document.verdict:gsub("^The run", "This part") or document.verdict
  end,
}
