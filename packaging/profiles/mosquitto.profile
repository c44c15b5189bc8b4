# Mosquitto. By itself it only saves at an interval, so mqha's plugin syncs each message to a log before it is acknowledged.

[profile]
format = 1
description = Mosquitto (MQTT)
syncs = yes
port = 1883
min_version = 2.0

[run]
program = mosquitto
user = mosquitto
arguments = -c ${files}/mqha.run
# The second step hashes the file in place, and must not meet its own result at a restart.
prepare = install -m 600 ${files}/mqha.plain ${files}/mqha.passwd
prepare = mosquitto_passwd -U ${files}/mqha.passwd
# Writes the configuration with the plugin in it, and adds the log to the last save.
prepare = ${libexec}/mqha-mosquitto ${config} ${files}/mqha.run ${libexec}/mqha-mosquitto.so
start_timeout = 300
stop_timeout = 60

[probe]
# CONNECT and DISCONNECT. Any CONNACK will do, also one that refuses.
send = \x10\x16\x00\x04MQTT\x04\x02\x00\x3c\x00\x0amqha-probe\xe0\x00
ready = \x20\x02

[config]
file = mosquitto.conf
line = persistence true
line = persistence_location ${data}/
line = autosave_interval 1
# Past its default of 1000, it acknowledges a message for a session that is away and drops it.
line = max_queued_messages 0
# Past its default of 20, it acknowledges an MQTT 3 client's further QoS 2 messages and drops them.
line = max_inflight_messages 65535
# A message is in memory several times over. A larger one ends the connection, unacknowledged.
line = max_packet_size 33554432
line = memory_limit ${memory}
line = log_timestamp false

[file mqha.plain]
line = mqha:${password}

[seed]
line = "# These lines follow mqha's own. Run 'mqha apply' after a change."
line = "# Seconds between saves. After a power cut, what was consumed since the last one is delivered again."
line = autosave_interval 1
line = "# The probe connects every few seconds."
line = connection_messages false
line = allow_anonymous ${anonymous}
line = password_file ${files}/mqha.passwd
line = listener ${port} ${loopback}
line = "# For TLS only, put the two files beside this one and enable:"
line = "#certfile ${files}/server.crt"
line = "#keyfile ${files}/server.key"

[durability]
forbid = ^\s*persistence\s+(false|0)
forbid = ^\s*max_queued_(messages|bytes)\s+[1-9][0-9]*
# With these, it acknowledges what it drops.
forbid = ^\s*(message_size_limit|max_inflight_bytes)\s+[1-9][0-9]*
require = ^\s*max_inflight_messages\s+(65535|0)?
# Beside another plugin, ours does not see subscriptions.
forbid = ^\s*(auth_)?plugin\s+\S+
# With this, 2.0.21 queues nothing for a session that is away.
forbid = ^\s*per_listener_settings\s+(true|1)
require = ^\s*persistence_location\s+(${data})?
include = ^\s*include_dir\s+(\S+)

[adopt]
expect = mosquitto.db
saves_at_intervals = yes

[client]
login = mqha:${password}@
host = mqtt://${login}${host}:${port}
tls_host = mqtts://${login}${host}:${port}

[password]
user = mqha
prepare = install -m 600 ${files}/mqha.plain ${files}/mqha.passwd
prepare = mosquitto_passwd -U ${files}/mqha.passwd
reloads = yes

# CONNECT and DISCONNECT. The lengths are those of a password of 32 characters.
[password check]
input = \x10\x3e\x00\x04MQTT\x04\xc2\x00\x3c\x00\x0amqha-login\x00\x04mqha\x00\x20${password}\xe0\x00
expect = \x20\x02\x00\x00
refused = \x20\x02\x00\x05

[tools]
environment = XDG_CONFIG_HOME=${files}

[file mosquitto_sub]
line = -p ${port}
line = -u mqha
line = -P ${password}

[file mosquitto_pub]
line = -p ${port}
line = -u mqha
line = -P ${password}

# Mosquitto tells nobody what waits for a session, so this reads its last save.
[queues]
command = ${libexec}/mqha-mosquitto --sessions ${data}/mosquitto.db
name = ^session (.*)$
depth = ^depth ([0-9]+)
