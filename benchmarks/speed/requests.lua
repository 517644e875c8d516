-- For wrk: POST each line of a file in turn, count the replies that lack an expected word, and end
-- with one line of JSON. In a body, @ID@ becomes a number that changes with every fourth request,
-- and @BED@ one that four requests share, a hundred apart.
local bodies, ready, threads, sent = {}, {}, {}, 0
wrong = 0

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  wrk.method, word, run = "POST", args[2], args[3]
  for line in io.lines(args[1]) do
    table.insert(bodies, line)
    ready[#bodies] = not line:find("@%u+@") and wrk.format(nil, nil, nil, line)
  end
end

function request()
  sent = sent + 1
  local index = sent % #bodies + 1
  if ready[index] then
    return ready[index]
  end
  local ids = {ID = run .. math.floor(sent / 4), BED = run .. math.floor(sent / 400) .. "-" .. sent % 100}
  return wrk.format(nil, nil, nil, (bodies[index]:gsub("@(%u+)@", ids, 1)))
end

function response(status, _, body)
  if status ~= 200 or not body:find(word, 1, true) then
    wrong = wrong + 1
  end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format(
    '{"rate": %f, "median": %f, "p99": %f, "requests": %d, "failed": %d}',
    summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1000,
    latency:percentile(99) / 1000,
    summary.requests,
    threads[1]:get("wrong") + errors.connect + errors.read + errors.write + errors.timeout
  ))
end
