# Mosquitto. It never syncs a message: it saves all that it holds at an interval, and as it ends.

[profile]
format = 1
description = Mosquitto (MQTT)
syncs = no
port = 1883

[run]
program = mosquitto
user = mosquitto
arguments = -c ${config}
# The second step hashes the file in place, and must not meet its own result at a restart.
prepare = install -m 600 ${files}/mqha.plain ${files}/mqha.passwd
prepare = mosquitto_passwd -U ${files}/mqha.passwd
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
line = memory_limit ${memory}
line = log_timestamp false

[file mqha.plain]
line = mqha:${password}

[seed]
line = "# These lines follow mqha's own. Run 'mqha apply' after a change."
line = "# Seconds between saves. A power cut loses what came after the last one."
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
window = ^\s*autosave_interval\s+([0-9]+)
# It saves when more than the interval has passed, in whole seconds.
window_extra = 1
forbid = ^\s*persistence\s+(false|0)
forbid = ^\s*autosave_interval\s+0+\s*$
forbid = ^\s*autosave_on_changes\s+(true|1)
forbid = ^\s*max_queued_(messages|bytes)\s+[1-9][0-9]*
require = ^\s*persistence_location\s+(${data})?

[adopt]
expect = mosquitto.db

[client]
host = mqtt://${host}:${port}
tls_host = mqtts://${host}:${port}
