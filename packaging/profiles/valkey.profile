# Valkey, or Redis where that is what the distribution has.

[profile]
format = 1
description = Valkey or Redis streams
syncs = yes
port = 6379

[run]
program = valkey-server, redis-server
user = valkey, redis
arguments = ${config}
start_timeout = 600
stop_timeout = 20

[probe]
# Where no password is set, AUTH is refused and PING is still answered. A store that is loading gives no PONG.
send = AUTH ${password}\r\nPING\r\n
ready = +PONG

[config]
line = bind ${listen}
line = port ${port}
line = dir ${data}
line = protected-mode no
# Every write is synced before it is acknowledged, and nothing is evicted.
line = appendonly yes
line = appendfsync always
line = no-appendfsync-on-rewrite no
line = maxmemory-policy noeviction
# With snapshots on, one that fails makes the broker refuse SIGTERM.
line = save ""

[login]
line = requirepass ${password}
