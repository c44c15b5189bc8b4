# Valkey, or Redis where that is what the distribution has.

[profile]
format = 1
description = Valkey or Redis streams
syncs = yes
port = 6379

[run]
program = valkey-server, redis-server
user = valkey, redis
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

[adopt]
expect = appendonlydir

[client]
host = redis://${host}:${port}
tls_host = rediss://${host}:${port}
