-- Makes wrk send an exact number of requests and wait for every answer, so that none is cut off
-- and the ledger can be checked to the entry. Keys come on standard input, up to an empty line.
-- After `pause_after` answers it waits for the end of that input. See wrk.ts.
local keys, bodies = {}, {}
local count, first_serial, expected, expected_status, pause_after, head
local sent, answered = 0, 0
local is_trial = true

function init(args)
  count, first_serial, expected = tonumber(args[2]), tonumber(args[3]), args[4]
  expected_status, pause_after = tonumber(args[5]), tonumber(args[6])
  for key in io.lines() do
    if key == "" then break end
    keys[#keys + 1] = key
  end
  for line in io.lines(args[1]) do
    local from, to = line:find("@serial@", 1, true)
    local before, after = line, nil
    if from then before, after = line:sub(1, from - 1), line:sub(to + 1) end
    bodies[#bodies + 1] = { before = before, after = after, bytes = tostring(#line) }
  end
  head = "POST " .. wrk.path .. " HTTP/1.1\r\n"
  for name, value in pairs(wrk.headers) do head = head .. name .. ": " .. value .. "\r\n" end
  head = head .. "Content-Type: application/json\r\nAuthorization: Bearer "
end

function request()
  if sent == count then return "" end
  -- wrk asks for one request before it starts, only to check its form.
  if is_trial then is_trial = false else sent = sent + 1 end
  local body = bodies[sent % #bodies + 1]
  local serial = body.after and string.format("%08d", (first_serial + sent) % 1e8) or ""
  return head .. keys[sent % #keys + 1] .. "\r\nContent-Length: " .. body.bytes .. "\r\n\r\n" ..
      body.before .. serial .. (body.after or "")
end

local function fail(message)
  io.stderr:write(message, "\n")
  os.exit(1)
end

function response(status, _, body)
  local found, _, capture = body:find(expected)
  if status ~= expected_status or not found then
    fail("unexpected answer, " .. status .. ": " .. body)
  end
  if capture then io.write("\ncaptured ", capture, "\n") end
  answered = answered + 1
  if answered == pause_after then
    io.write("\npaused\n")
    io.flush()
    io.read("*a")
  end
  if answered == count then os.exit(0) end
end

function done(summary)
  fail("time ran out after " .. summary.requests .. " answers")
end
