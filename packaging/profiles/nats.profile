# NATS with JetStream. Only streams with file storage are durable.

[profile]
format = 1
description = NATS JetStream
syncs = yes
port = 4222
min_version = 2.10

[run]
program = nats-server
user = nats
version_argument = --version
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
include = ^\s*include\s+["']?([^"';]*[^"';[:space:]])
# From 2.12 a stream can opt out of syncing.
stored = jetstream/*/streams/*/meta.inf
forbid = "persist_mode":\s*"async"

[adopt]
expect = jetstream/*/streams
advice = give the server's store_dir
note = jetstream/[!$]* is an account's, whose streams are served once nats.conf has that account
note = jetstream/*/streams/*/meta.key shows an encrypted stream, which is served once nats.conf has its key

[client]
uri = ${hosts}
host = nats://${host}:${port}
tls_host = tls://${host}:${port}
