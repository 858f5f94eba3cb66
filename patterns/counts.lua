-- How much was communicated? An operation without data counts as a synchronization.
local function count(id, parent, name, description, sum)
  local unit = id:find("^bytes") and "bytes" or "occ"
  return { id = id, parent = parent, unit = unit, name = name, description = description, sum = sum, order = 10 }
end

-- The replay treats these as collectives, but they are no communication of the program's.
local UNCOUNTED = {
  init = true, finalize = true, comm_create = true, win_create = true, win_free = true, win_fence = true, file = true,
}

---@type sw.Pattern
return {
  description = "How many messages and collectives were there, and how many bytes did they move?",
  borrows = true,
  sifted = true,
  stateless = true,
  metrics = {
    count("syncs", nil, "Synchronizations", "Operations that move no data.", true),
    count("syncs_p2p", "syncs", "Point-to-point", "Messages of length 0.", true),
    count("syncs_send", "syncs_p2p", "Sends", "Sends of length 0."),
    count("syncs_recv", "syncs_p2p", "Receives", "Receives of length 0."),
    count("syncs_coll", "syncs", "Collective", "Barriers, and other collectives that move no data on the rank."),
    count("comms", nil, "Communications", "Operations that move data.", true),
    count("comms_p2p", "comms", "Point-to-point", "Messages with data.", true),
    count("comms_send", "comms_p2p", "Sends", "Sends with data, cancelled ones included."),
    count("comms_recv", "comms_p2p", "Receives", "Receives with data."),
    count("comms_coll", "comms", "Collective", "Collectives that move data on the rank.", true),
    count("comms_cxch", "comms_coll", "Exchanges", "Collectives in which the rank sends and receives."),
    count("comms_csrc", "comms_coll", "As source", "Collectives in which the rank only sends."),
    count("comms_cdst", "comms_coll", "As destination", "Collectives in which the rank only receives."),
    count("bytes", nil, "Bytes transferred", "Bytes moved by MPI and SHMEM, counted at both ends.", true),
    count("bytes_p2p", "bytes", "Point-to-point", "Bytes of messages.", true),
    count("bytes_sent", "bytes_p2p", "Sent", "Bytes of messages, where the send began."),
    count("bytes_rcvd", "bytes_p2p", "Received", "Bytes of messages, where the receive completed."),
    count("bytes_coll", "bytes", "Collective", "Bytes of collectives, as if each block were a message.", true),
    count("bytes_cout", "bytes_coll", "Outgoing", "Bytes that the rank contributed."),
    count("bytes_cin", "bytes_coll", "Incoming", "Bytes that the rank got."),
  },

  on_send = function(message, report)
    if message.bytes > 0 then
      report:add("comms_send", message.path, message.count)
      report:add("bytes_sent", message.path, message.bytes)
    else
      report:add("syncs_send", message.path, message.count)
    end
  end,

  on_receive = function(message, report)
    if message.bytes > 0 then
      report:add("comms_recv", message.path, message.count)
      report:add("bytes_rcvd", message.path, message.bytes)
    else
      report:add("syncs_recv", message.path, message.count)
    end
  end,

  on_collective = function(member, report)
    if not UNCOUNTED[member.op] then
      local sends, receives = member.sent > 0, member.received > 0
      local kind = sends and (receives and "comms_cxch" or "comms_csrc") or (receives and "comms_cdst" or "syncs_coll")
      report:add(kind, member.path, 1)
      report:add("bytes_cout", member.path, member.sent)
      report:add("bytes_cin", member.path, member.received)
    end
  end,
}
