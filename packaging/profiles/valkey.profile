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
line = maxmemory ${memory}
line = maxmemory-policy noeviction
# It exits when it cannot write to its log, or has no memory left.
line = proto-max-bulk-len ${max_message}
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
host = redis://${host}:${port}
tls_host = rediss://${host}:${port}
