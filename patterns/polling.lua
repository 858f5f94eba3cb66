-- All time inside failed polls is charged. Where a rank did little else until one of them succeeded, the polls were
-- a wait, and the partner that ended them is its cause.

local BUSY_SHARE = 0.25 -- of the time since the first failed poll; a bare loop spends much of it around the calls
local PROMPT_SHARE = 0.9 -- if the partner came earlier in that time, the polls waited for the transfer instead

-- By call path, for the polls that have failed since the last success.
local inside_ns, since_ns = {}, {}

---@param call sw.Site
---@param partner sw.Site?
---@param report sw.Report
local function succeed(call, partner, report)
  local path = call.path
  local ns, first_ns = inside_ns[path], since_ns[path]
  inside_ns[path], since_ns[path] = nil, nil
  local span_ns = call.enter_ns - first_ns
  if partner and partner.enter_ns > first_ns + PROMPT_SHARE * span_ns and ns >= BUSY_SHARE * span_ns then
    report:wait("mpi_poll_wait", call, ns, partner)
  else
    report:add("mpi_poll_wait", path, ns)
  end
end

---@type sw.Pattern
return {
  description = "How long did ranks spend in polls that found nothing?",
  borrows = true,
  sifted = true,
  after_polls = true,
  metrics = {
    {
      id = "mpi_poll_wait", parent = "mpi_point2point", order = 5, name = "Failed polls",
      wait = "pair", delay = "poll",
      description = "Time inside MPI_Test, MPI_Iprobe and their kin for messages and requests, when they found "
        .. "nothing. The loop around them counts as computation.",
      advice = "If the rank has nothing else to do, its partner is late, and the loop around the polls is lost "
        .. "too: even out their work. If it polls between pieces of work, poll less often.",
    },
  },

  on_polls = function(polls)
    if polls.role == "point2point" then
      inside_ns[polls.path] = (inside_ns[polls.path] or 0) + polls.inside_ns
      since_ns[polls.path] = since_ns[polls.path] or polls.enter_ns
    end
  end,

  on_completion = function(call, report)
    if inside_ns[call.path] then
      local send, receive = call.last_send, call.last_receive
      succeed(call, receive and (not send or receive.enter_ns > send.enter_ns) and receive or send, report)
    end
  end,

  on_probe = function(message, report)
    if inside_ns[message.path] then
      succeed(message, message.send, report)
    end
  end,

  on_collective = function(member, report)
    if inside_ns[member.path] then
      succeed(member, member.awaited, report)
    end
  end,

  on_profile = function(profile, report)
    if inside_ns[profile.path] then
      succeed(profile, nil, report)
    end
  end,
}
