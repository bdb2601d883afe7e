-- The cells of one shard, as fields of the hash KEYS[1]. It runs a node's batch of operations, whose
-- layout is in operations.cpp. The arithmetic is that of limits/cell.cpp and counters/roster.cpp, and
-- tests/unit/counters/differential_test.cpp keeps the two equal.
--
-- Nothing is written until the end, since Redis does not undo a script that fails. Only the first
-- write can be refused for want of memory.

local spread = unpack
local call, pack, unpack, concat = redis.call, struct.pack, struct.unpack, table.concat
local insert, remove, floor, sub = table.insert, table.remove, math.floor, string.sub
local key, input = KEYS[1], ARGV[2]

local MAX = 2 ^ 53 - 1 -- Of an amount, and the time that never comes.
local EXACT = 2 ^ 52 -- Below this, % and / are exact.
local SLACK, LINGERS, LEASE = 250e3, 300e6, 20e6
local PERIODS_AHEAD = 3
local QUOTA_KEPT, TRANSIENT_KEPT = 6 * 3600e6, 600e6
local DRAINING, WINDOW, SLIDING, SESSIONS = 0, 1, 2, 3
local RATE, TRANSIENT_QUOTA = 0, 2
local HOLD, READ, SETTLE, TAKE, RAISE, SET_LEVEL, ADVANCE, FORGET, SWEEP = 0, 1, 2, 3, 4, 5, 6, 7, 8
local JOINING, LEAVING, NO_CONFIG = 1, 2, -1
local HEAD, SLOT, HOLDER = '<dddddd', '<ddH', '<dd'
local CLAIM, READING = '<c16BBBBBdddddddddd', '<BBBdddddd'

local node, holder, number, config, intent = unpack('<ddddB', ARGV[1])
local time = call('TIME')
time = time[1] * 1e6 + time[2]

-- The field `state`: the last ledger entry counted, the epoch in which quotas' levels are known,
-- and each node's lease. Holds are kept under a holder, and count only while it has a lease.
local sequence, epoch, last_config, is_mixed, cursor = 0, time, NO_CONFIG, 0, '0'
local leases, is_live, own_number = {}, { [holder] = true }, nil
local dropped = {} -- Fields to delete.
do
  local state = call('HGET', key, 'state')
  if state then
    local at
    sequence, epoch, last_config, is_mixed, cursor, at = unpack('<dddBs', state)
    while at <= #state do
      local its_node, its_holder, its_number, expiry, after = unpack('<dddd', state, at)
      if expiry <= time then
        if its_node ~= node then dropped[#dropped + 1] = pack('<cd', 'r', its_node) end
      elseif its_node == node then
        own_number = its_number
      else
        leases[#leases + 1], is_live[its_holder] = sub(state, at, after - 1), true
      end
      at = after
    end
  end
end

local reply_field = pack('<cd', 'r', node)
if own_number == number then return call('HGET', key, reply_field) end
if own_number and own_number > number or intent ~= JOINING and own_number ~= number - 1 then
  return redis.error_reply("LOST this node's lease has ended, or its last batch was rolled back")
end

-- The quotient and remainder of (a * b + c) / m. The quotient is exact up to MAX.
local function divide(a, b, c, m)
  local product = a * b
  if product < EXACT and c < EXACT and -c < EXACT and product + c < EXACT then
    local rest = (product + c) % m
    return (product + c - rest) / m, rest
  end
  if a > b then a, b = b, a end
  local rest, b_rest = math.fmod(c, m), math.fmod(b, m)
  local whole, b_whole = (c - rest) / m, (b - b_rest) / m
  if rest < 0 then whole, rest = whole - 1, rest + m end
  while a > 0 do
    if a % 2 == 1 then
      whole = whole + b_whole
      if rest >= m - b_rest then whole, rest = whole + 1, rest - (m - b_rest) else rest = rest + b_rest end
    end
    b_whole = b_whole * 2
    if b_rest >= m - b_rest then b_whole, b_rest = b_whole + 1, b_rest - (m - b_rest) else b_rest = b_rest * 2 end
    a = floor(a / 2)
  end
  return whole, rest
end

-- A cell's array part is its slots, by `ends`. In a roster a slot is a seat: `ends` is the session,
-- `level` is when it lapses and `held` is its calls in flight.
local function decode(text)
  if not text then return { idle_at = 0, mark = 0, behind = 0, carry = 0, edition = 0, epoch = 0 } end
  local idle_at, mark, behind, carry, edition, its_epoch, at = unpack(HEAD, text)
  local cell = { nil, idle_at = idle_at, mark = mark, behind = behind, carry = carry, edition = edition, epoch = its_epoch }
  local count, size = 0, #text
  while at <= size do
    local ends, level, holders, after = unpack(SLOT, text, at)
    local held, own, others = 0, 0, ''
    for _ = 1, holders do
      local who, amount, past = unpack(HOLDER, text, after)
      if who == holder then
        held, own = held + amount, amount
      elseif is_live[who] then
        held, others = held + amount, others .. sub(text, after, past - 1)
      end
      after = past
    end
    count, at = count + 1, after
    cell[count] = { ends = ends, level = level, held = held, own = own, others = others }
  end
  return cell
end

local function encode_slot(slot)
  local others = slot.others
  if slot.own == 0 then return pack('<ddHc0', slot.ends, slot.level, #others / 16, others) end
  return pack('<ddHddc0', slot.ends, slot.level, #others / 16 + 1, holder, slot.own, others)
end

local function encode(cell)
  local head = pack(HEAD, cell.idle_at, cell.mark, cell.behind, cell.carry, cell.edition, cell.epoch)
  if #cell == 1 then return head .. encode_slot(cell[1]) end
  local parts = { head }
  for i = 1, #cell do parts[i + 1] = encode_slot(cell[i]) end
  return concat(parts)
end

local function slot_for(cell, ends)
  local i = #cell
  while i > 0 and cell[i].ends > ends do i = i - 1 end
  if i > 0 and cell[i].ends == ends then return cell[i] end
  local slot = { ends = ends, level = 0, held = 0, own = 0, others = '' }
  insert(cell, i + 1, slot)
  return slot
end

-- The claim in hand, its cell, and the time of its operation.
local name, kind, source, binding, spent_at_once, flag
local edition, ends, drain_amount, period, session, capacity, amount, reserved, queue_max, added
local cell, now
local cells = {}

local function drain_time(level)
  if level <= 0 then return 0 end
  if drain_amount == 0 then return MAX end
  local micros, rest = divide(level, period, -cell.carry, drain_amount)
  if rest > 0 then micros = micros + 1 end
  return micros < MAX and micros or MAX
end

local function follow_clock_step(step)
  cell.mark, cell.idle_at, cell.behind = cell.mark + step, cell.idle_at + step, cell.behind - step
end

local function drain()
  local slot = cell[1] or slot_for(cell, MAX)
  if cell.mark - now > SLACK then follow_clock_step(now - cell.mark) end
  if now < cell.mark then return end
  if cell.behind ~= 0 and now - cell.mark >= cell.behind then follow_clock_step(cell.behind) end
  local level = slot.level
  if source == RATE and now >= cell.idle_at then level = 0 end
  if level > 0 then
    local drained
    drained, cell.carry = divide(now - cell.mark, drain_amount, cell.carry, period)
    level = drained < level and level - drained or 0
  end
  if level == 0 then cell.carry = 0 end
  slot.level, cell.mark = level, now
end

local function advance()
  if source ~= RATE and kind ~= WINDOW then
    if cell.mark - now > SLACK then cell.epoch = 0 end
    if kind == SLIDING and now > cell.mark then cell.mark = now end
  end
  if kind == DRAINING then return drain() end
  if kind ~= SESSIONS and (not cell[1] or cell[1].ends + SLACK > now) then return end
  for i = #cell, 1, -1 do
    local slot = cell[i]
    local is_over = slot.ends + SLACK <= now and slot.ends ~= cell.mark
    if kind == SESSIONS then is_over = slot.level <= now end
    if is_over and slot.held == 0 then remove(cell, i) end
  end
end

-- Takes the claim at this place in hand, and gives the place of the next.
local function take_up(at)
  name, kind, source, binding, spent_at_once, flag, edition, ends, drain_amount, period, session,
    capacity, amount, reserved, queue_max, added, at = unpack(CLAIM, input, at)
  cell = cells[name]
  if not cell then
    cell = decode(call('HGET', key, name))
    cells[name] = cell
  end
  if now > 0 then advance() end -- A hold that is stated again comes with no time.
  return at
end

local function is_known()
  return source == RATE or
    cell.epoch == epoch and cell.edition == edition and (kind ~= WINDOW or cell.mark == ends)
end

local function counts(slot)
  if kind == WINDOW then return slot.ends == ends end
  return slot.ends > now and slot.ends - now <= PERIODS_AHEAD * period
end

local function seats_freed_at(excess)
  local lapses = {}
  for i = 1, #cell do
    if cell[i].held == 0 then lapses[#lapses + 1] = cell[i].level end
  end
  table.sort(lapses)
  return lapses[excess] or now + LINGERS
end

local function freed_at(excess)
  if excess <= 0 then return now end
  if kind == SESSIONS then return seats_freed_at(excess) end
  if kind == DRAINING then
    local mark = cell.mark
    local drained = (now > mark and now or mark) + drain_time(excess)
    if source == RATE and cell[1].held == 0 and cell.idle_at < drained then drained = cell.idle_at end
    if drained - mark >= cell.behind then drained = drained + cell.behind end
    return drained < MAX and drained or MAX
  end
  for i = 1, #cell do
    local slot = cell[i]
    if counts(slot) then excess = excess - slot.level - slot.held end
    if excess <= 0 then return slot.ends end
  end
  return ends
end

-- The level, what is held, what is held in earlier windows, when it is empty, and 1 if the claim's
-- session is active.
local function read()
  if kind == DRAINING then
    local slot = cell[1]
    return slot.level, slot.held, 0, freed_at(slot.level), 0
  end
  local level, held, earlier, empty_at, is_active = 0, 0, 0, now, 0
  for i = 1, #cell do
    local slot = cell[i]
    if kind == SESSIONS then
      if slot.ends == session then is_active = 1 end
      if slot.held > 0 then
        held = held + 1
      else
        level, empty_at = level + 1, level > 0 and empty_at > slot.level and empty_at or slot.level
      end
    elseif counts(slot) then
      level, held = level + slot.level, held + slot.held
      if slot.level > 0 then empty_at = slot.ends end
    else
      earlier = earlier + slot.held
    end
  end
  if kind == WINDOW then empty_at = ends end
  if kind == SESSIONS and level == 0 then empty_at = MAX end
  return level, held, earlier, empty_at, is_active
end

local function add_hold(more)
  if more == 0 then return end
  local slot = slot_for(cell, kind == SESSIONS and session or ends)
  slot.held, slot.own = slot.held + more, slot.own + more
end

local function undrained_part(use, age)
  if use > 0 then age = age - period end
  if age <= 0 then return use end
  local gone = divide(age, drain_amount, 0, period)
  if use > 0 then return use > gone and use - gone or 0 end
  return -use > gone and use + gone or 0
end

local function charge(use, ended)
  if use == 0 then return end
  if not is_known() then
    if cell.edition ~= edition then cell.epoch = 0 end
    return
  end
  if use < 0 and source ~= RATE and kind ~= WINDOW then
    cell.epoch = 0
    return
  end
  if kind == DRAINING then use = undrained_part(use, now - ended) end
  local slot = slot_for(cell, ends)
  local level = slot.level + use
  slot.level = level < 0 and 0 or level < MAX and level or MAX
  if source ~= RATE then
    cell.idle_at = now + (source == TRANSIENT_QUOTA and TRANSIENT_KEPT or QUOTA_KEPT)
  elseif kind == DRAINING then
    cell.idle_at = cell.mark + drain_time(slot.level)
  elseif ends > cell.idle_at then
    cell.idle_at = ends
  end
end

local function keep_seat(lapses)
  local seat = slot_for(cell, session)
  if lapses > seat.level then seat.level = lapses end
  if lapses > cell.idle_at then cell.idle_at = lapses end
end

local replies, reply_count = {}, 1 -- The first is the head.

local function answer(taken, fits_at)
  local level, held, earlier, empty_at, is_active = read()
  reply_count = reply_count + 1
  replies[reply_count] = pack(READING, is_known() and 1 or 0, taken, is_active, level, held, earlier, empty_at, fits_at, epoch)
end

-- How far the level and the holds must fall for the claim to fit, and whether it stops the call.
-- In a hold, `flag` says that the amount is loose.
local function judge()
  local level, held, is_active, _
  if kind == DRAINING then
    level, held = cell[1].level, cell[1].held
  else
    level, held, _, _, is_active = read()
  end
  local room, wanted = capacity - level, held + reserved + amount
  local excess = wanted - room
  if level + held - queue_max > excess then excess = level + held - queue_max end
  if is_active == 1 then excess = 0 end
  local lacks_headroom = flag == 1 and wanted > (room - math.fmod(room, 10)) / 10
  return excess, lacks_headroom or excess > 0 and binding == 1 or not is_known()
end

local function hold(first, count)
  local at, is_refused = first, false
  for _ = 1, count do
    at = take_up(at)
    local _, refuses = judge()
    is_refused = is_refused or refuses
  end
  at = first
  for _ = 1, count do
    at = take_up(at)
    local excess = (is_refused or binding == 0) and judge() or 0
    local fits_at = excess > 0 and freed_at(excess) or 0
    local is_taken = not is_refused and (source ~= RATE or excess <= 0)
    if is_taken then
      if spent_at_once == 1 then charge(amount, now) else add_hold(amount) end
    end
    answer(is_taken and 1 or 0, fits_at)
  end
  reply_count = reply_count + 1
  replies[reply_count] = is_refused and '\0' or '\1'
  return at
end

-- In a settle, `flag` says that the claim was taken.
local function settle(ended)
  if flag == 1 and spent_at_once == 0 then add_hold(-amount) end
  if kind ~= SESSIONS then return charge(added, ended) end
  if added > 0 then keep_seat((ended < now and ended or now) + LINGERS) end
  advance()
end

local function set_level(at, through)
  local read_in, mark, carry, idle_at, count
  read_in, mark, carry, idle_at, count, at = unpack('<ddddd', input, at)
  if through < sequence or read_in ~= epoch then return at + 16 * count end
  cell.mark, cell.carry, cell.idle_at = mark, carry, idle_at
  for i = 1, #cell do cell[i].level = 0 end
  for _ = 1, count do
    local slot_ends, level
    slot_ends, level, at = unpack('<dd', input, at)
    slot_for(cell, slot_ends).level = level
  end
  cell.behind, cell.edition, cell.epoch = 0, edition, epoch
  return at
end

-- A node with other limits in its config does not charge the cells that only this one has.
local function note_config()
  if config ~= last_config and last_config ~= NO_CONFIG then is_mixed = 1 end
  last_config = config
end

local function holds_nothing(each)
  for i = 1, #each do
    if each[i].held ~= 0 then return false end
  end
  return true
end

local sweeps_at

local function sweep()
  now = sweeps_at
  if is_mixed == 1 then epoch, is_mixed = epoch + 1, 0 end
  local page = call('HSCAN', key, cursor, 'COUNT', math.min(50 + floor(call('HLEN', key) / 30), 3000))
  local fields = page[2]
  cursor = page[1]
  for i = 1, #fields, 2 do
    if #fields[i] == 16 and not cells[fields[i]] and unpack('<d', fields[i + 1]) <= now then
      local old = decode(fields[i + 1])
      if old.idle_at + old.behind + SLACK <= now and holds_nothing(old) then
        dropped[#dropped + 1] = fields[i]
      end
    end
  end
end

local at, size = 1, #input
while at <= size do
  local code, count, first, second
  code, count, now, first, second, at = unpack('<BHddd', input, at)
  if code == HOLD then
    at = hold(at, count)
  elseif code == ADVANCE then
    reply_count = reply_count + 1
    replies[reply_count] = pack('<d', sequence)
    if sequence == first then sequence = second else epoch = epoch + 1 end
    if first ~= second then note_config() end
  elseif code == FORGET then
    epoch = epoch + 1
  elseif code == SWEEP then
    sweeps_at = now
  else
    for _ = 1, count do
      at = take_up(at)
      if code == SETTLE then
        settle(first)
      elseif code == TAKE then
        if spent_at_once == 0 then add_hold(amount) end
      elseif code == RAISE then
        charge(math.max(0, added - read()), now)
      elseif code == SET_LEVEL then
        note_config()
        at = set_level(at, first)
      end
      -- `second` says that the node wants the readings.
      if second == 1 then answer(0, 0) end
    end
  end
end

if sweeps_at then sweep() end
if intent ~= LEAVING then leases[#leases + 1] = pack('<dddd', node, holder, number, time + LEASE) end
replies[1] = pack('<dd', time, #leases)
local reply = concat(replies)

local writes, write_count = {}, 4
writes[1], writes[2] = 'state', pack('<dddBs', sequence, epoch, last_config, is_mixed, cursor) .. concat(leases)
writes[3], writes[4] = reply_field, reply
for field, each in pairs(cells) do
  if each.idle_at == 0 and each.mark == 0 and holds_nothing(each) then
    dropped[#dropped + 1] = field
  else
    if write_count >= 1000 then -- Only before adding one, since an HSET of nothing is an error.
      call('HSET', key, spread(writes, 1, write_count))
      write_count = 0
    end
    writes[write_count + 1], writes[write_count + 2], write_count = field, encode(each), write_count + 2
  end
end
call('HSET', key, spread(writes, 1, write_count))
if intent == LEAVING then dropped[#dropped + 1] = reply_field end
for i = 1, #dropped do call('HDEL', key, dropped[i]) end
return reply
