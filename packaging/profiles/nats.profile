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
arguments = --config ${config} --jetstream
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
# Not as an argument, with which it refuses to reload.
line = store_dir: "${data}"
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
require = ^\s*store_dir\s*[:=]?\s*"?(${data})?
include = ^\s*include\s+["']?([^"';]*[^"';[:space:]])
# From 2.12 a stream can opt out of syncing.
stored = jetstream/*/streams/*/meta.inf
forbid = "persist_mode":\s*"async"

[adopt]
expect = jetstream/*/streams
advice = give the server's store_dir
note = jetstream/[!$]* is an account's, whose streams are served once nats.conf has that account
note = jetstream/*/streams/*/meta.key shows an encrypted stream, which is served once nats.conf has its key

# A user without a password would be taken for a token.
[client]
uri = ${hosts}
host = nats://${login}${host}:${port}
tls_host = tls://${login}${host}:${port}
login = mqha:${password}@

[password]
user = mqha
reloads = yes

[password check]
input = CONNECT {"verbose":false,"name":"mqha-probe","user":"mqha","pass":"${password}"}\r\nPING\r\n
expect = PONG
refused = Authorization Violation

[tools]
environment = NATS_URL=nats://127.0.0.1:${port}
environment = NATS_USER=mqha
environment = NATS_PASSWORD=${password}

# One answer has at most 256 streams.
[queues]
input = CONNECT {"verbose":false,"name":"mqha-queues","user":"mqha","pass":"${password}"}\r\n
input = SUB _INBOX.mqha 1\r\nPUB $JS.API.STREAM.LIST _INBOX.mqha 0\r\n\r\n
expect = ]}\r\n
refused = Authorization Violation
name = "config":\{"name":"([^"]*)"
depth = "state":\{"messages":([0-9]+)
consumers = "consumer_count":([0-9]+)
incomplete = "total":(25[7-9]|2[6-9][0-9]|[3-9][0-9]{2}|[0-9]{4})
