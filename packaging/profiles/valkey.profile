# Valkey, or Redis where that is what the distribution has.

[profile]
format = 1
description = Valkey or Redis streams
syncs = yes
port = 6379
# Earlier ones keep their log elsewhere, where its end would not be repaired.
min_version = 7.0

[run]
program = valkey-server, redis-server
user = valkey, redis
version_argument = --version
arguments = ${config} --daemonize no
start_timeout = 600
stop_timeout = 20
# It cuts a short end off its log by itself, but exits on one of zeros.
trim_zeros = appendonlydir/*.incr.aof
# A rewrite of the log that was cut short leaves its draft, which is as large as the data.
discard = temp-rewriteaof-*.aof

[probe]
# Where no password is set, AUTH is refused and PING is still answered. A store that is loading gives no PONG.
send = AUTH ${password}\r\nPING\r\n
ready = +PONG
refused = -NOAUTH
refused = -NOPERM
full = -ERR max number of clients

[config]
file = valkey.conf
line = bind ${listen} -${listen6}
line = port ${port}
line = dir ${data}
line = protected-mode no
# Every write is synced before it is acknowledged, and nothing is evicted.
line = appendonly yes
line = appendfsync always
line = no-appendfsync-on-rewrite no
# A start replays the log's commands one by one, but loads a rewritten log as a snapshot. Its own default is 64mb.
line = auto-aof-rewrite-min-size 2mb
line = maxmemory ${memory}
line = maxmemory-policy noeviction
# It exits when it cannot write to its log, or has no memory left.
line = client-query-buffer-limit ${max_message}
# With snapshots on, one that fails makes the broker refuse SIGTERM.
line = save ""

[login]
line = requirepass ${password}

[seed]
line = "# These lines follow mqha's own, and outweigh them. Run 'mqha apply' after a change."
line = "# For TLS only, put the two files beside this one and enable:"
line = "#port 0"
line = "#tls-port ${port}"
line = "#tls-cert-file ${files}/server.crt"
line = "#tls-key-file ${files}/server.key"
line = "#tls-auth-clients no"

[durability]
forbid = ^\s*appendonly\s+["']?no
forbid = ^\s*appendfsync\s+["']?(no|everysec)
forbid = ^\s*no-appendfsync-on-rewrite\s+["']?yes
forbid = ^\s*maxmemory-policy\s+["']?(allkeys|volatile)\S*
require = ^\s*dir\s+["']?(${data})?
include = ^\s*include\s+["']?([^"']*[^"'[:space:]])

[adopt]
expect = appendonlydir/*.manifest
advice = give the directory that has it. A server that keeps only a dump needs 'CONFIG SET appendonly yes' before it stops, and another appenddirname needs renaming
newer = *.rdb is newer than the log, which may be stale. If the server last ran with appendonly yes, move that file away; otherwise start it, and 'CONFIG SET appendonly yes'
line = appendonlydir/*.manifest appendfilename "*"
# From Redis 7.4 and Valkey 9, neither reads the other's snapshots.
program = appendonlydir/*.rdb REDIS001[2-9]* redis-server
program = appendonlydir/*.rdb VALKEY* valkey-server

[client]
host = redis://${login}${host}:${port}
tls_host = rediss://${login}${host}:${port}
login = default:${password}@

[password]
user = default

[password check]
input = AUTH ${password}\r\n
expect = +OK
refused = -WRONGPASS

[password change]
input = AUTH ${old_password}\r\nCONFIG SET requirepass ${password}\r\nAUTH ${password}\r\nQUIT\r\n
expect = +OK\r\n+OK\r\n+OK\r\n+OK\r\n

[tools]
environment = REDISCLI_AUTH=${password}

[tool valkey-cli]
arguments = -p ${port}
tls_arguments = --tls --insecure

[tool redis-cli]
arguments = -p ${port}
tls_arguments = --tls --insecure

# Streams and lists among the first 100,000 keys of database 0. A script holds up the clients, so it looks no further.
[queues]
input = AUTH ${password}\r\nEVAL "local out, at = {}, '0' local function say(line) out[#out + 1] = line end
input = \x20for _ = 1, 100 do local page = redis.call('SCAN', at, 'COUNT', 1000) at = page[1]
input = \x20for _, key in ipairs(page[2]) do local kind = redis.call('TYPE', key).ok
input = \x20if kind == 'list' or kind == 'stream' then say('queue ' .. key:gsub('%c', '?'))
input = \x20say('depth ' .. redis.call(kind == 'list' and 'LLEN' or 'XLEN', key)) end
input = \x20if kind == 'stream' then local n = 0
input = \x20for _, group in ipairs(redis.call('XINFO', 'GROUPS', key)) do n = n + group[4] end say('consumers ' .. n) end
input = \x20end if at == '0' then break end end
input = \x20say('cursor ' .. at) say('end') return table.concat(out, string.char(10))" 0\r\nQUIT\r\n
expect = \nend\r\n
name = ^queue (.*)$
depth = ^depth ([0-9]+)
consumers = ^consumers ([0-9]+)
incomplete = ^cursor [1-9]
