# NATS with JetStream, from 2.10. Only streams with file storage are durable.

[profile]
format = 1
description = NATS JetStream
syncs = yes
port = 4222

[run]
program = nats-server
user = nats
arguments = --config ${config} --jetstream --store_dir ${data}
environment = GOMEMLIMIT=${memory}
start_timeout = 600
stop_timeout = 30

[probe]
# It takes clients only once its streams are recovered.
send = CONNECT {"verbose":false,"name":"mqha-probe","user":"mqha","pass":"${password}"}\r\nPING\r\n
ready = PONG
full = maximum connections exceeded
refused = -ERR
refused = "tls_required":true

[config]
file = nats.conf
line = server_name: "${id}"
line = listen: "${listen}:${port}"
line = logtime: false
# The volume is the only limit. Left alone, NATS stops at three quarters of what was free when it started.
line = jetstream { sync_interval: always, max_file_store: 1000000000000000 }

[login]
line = authorization { user: mqha, password: "${password}" }

[seed]
line = "# These lines follow mqha's own. Run 'mqha apply' after a change."
line = "# A block here replaces mqha's whole, so one for jetstream needs sync_interval: always, and max_file_store."
line = "# For TLS only, put the two files beside this one and enable:"
line = '#tls { cert_file: "${files}/server.crt", key_file: "${files}/server.key" }'

[durability]
require = ^\s*jetstream\W*(\{([^}]|\s)*\bsync\w*\W+always)?

[adopt]
expect = jetstream

[client]
uri = ${hosts}
host = nats://${host}:${port}
tls_host = tls://${host}:${port}
