-- A rank waits for message B while A, sent earlier, is already on its way and is received only afterwards.
--
-- That also happens where nothing can be reordered: in a halo exchange, A may be a neighbour's message for the next
-- step. So advice is given only where the rank sent nothing and joined no collective between the two receives.
local late_sender_ns = require("lib.mpi").late_sender_ns

local REMEMBERED = 100

-- This location's late senders that no receive has exposed yet, in a ring, by their send's time.
local newest = { sent_ns = -math.huge }
newest.older, newest.newer = newest, newest
local count, room = 0, 1

---@return table an entry after the newest; if all are in use, the oldest is forgotten
local function next_entry()
  if count == room and room < REMEMBERED then
    local entry = { older = newest, newer = newest.newer }
    newest.newer.older, newest.newer, room = entry, entry, room + 1
  end
  newest, count = newest.newer, count < room and count + 1 or count
  return newest
end

---Needed only where clocks disagree.
---@return table entry that has become free, in its place by time
local function move_back(entry, sent_ns)
  for _ = 2, count do
    local older = entry.older
    if older.sent_ns <= sent_ns then
      break
    end
    entry.sent_ns, entry.ns, entry.path = older.sent_ns, older.ns, older.path
    entry.peer, entry.bytes, entry.initiatives = older.peer, older.bytes, older.initiatives
    entry = older
  end
  return entry
end

local function remember(call, send, ns)
  local entry = next_entry()
  if count > 1 and entry.older.sent_ns > send.time_ns then
    entry = move_back(entry, send.time_ns)
  end
  entry.sent_ns, entry.ns, entry.path = send.time_ns, ns, call.path
  entry.peer, entry.bytes, entry.initiatives = call.last_send_peer, call.last_send_bytes, call.initiatives
end

return {
  description = "Did a rank wait for one message while an older one was there to be received?",
  borrows = true,
  sifted = true,
  metrics = {
    {
      id = "mpi_latesender_wo", parent = "mpi_latesender", sum = true, name = "Wrong order",
      description = "Late senders after which the rank received a message that was sent earlier.",
    },
    {
      id = "mpi_lswo_same", parent = "mpi_latesender_wo", name = "From the same source",
      description = "The older message came from the same rank.",
    },
    {
      id = "mpi_lswo_different", parent = "mpi_latesender_wo", name = "From different sources",
      description = "The older message came from another rank.",
    },
    {
      id = "mpi_slswo_count", parent = "mpi_sls_count", unit = "occ", name = "In wrong order",
      description = "Those in wrong order.",
    },
    {
      id = "mpi_clswo_count", parent = "mpi_cls_count", unit = "occ", name = "In wrong order",
      description = "Those in wrong order.",
    },
    {
      id = "mpi_reorderable", order = 60, name = "Messages received in the wrong order",
      finding = "mpi_latesender_wo", replaces = "mpi_latesender",
      description = "The part of mpi_latesender_wo in which the rank sent nothing and joined no collective before it "
        .. "received the older message, so that it could have taken that one first.",
      advice = "An older message was already on its way, and the rank could have worked on that one meanwhile. Take "
        .. "messages in the order they are sent, or as they arrive (MPI_Waitany, or MPI_ANY_SOURCE).",
    },
  },

  on_receive = function(message, report)
    local send = message.send
    while send and count > 0 and newest.sent_ns > send.time_ns do
      local late = newest
      report:add(late.peer == message.peer and "mpi_lswo_same" or "mpi_lswo_different", late.path, late.ns)
      report:add(late.bytes > 0 and "mpi_clswo_count" or "mpi_slswo_count", late.path, 1)
      report:add("mpi_reorderable", late.path, late.initiatives == message.initiatives and late.ns or 0)
      newest, count = late.older, count - 1
    end
  end,

  on_completion = function(call)
    local ns = late_sender_ns(call, call.last_send)
    if ns > 0 then
      remember(call, call.last_send, ns)
    end
  end,
}
