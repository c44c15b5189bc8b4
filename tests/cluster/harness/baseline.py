"""The queue manager that every scenario finds."""

QM = "QM_HA"
PORT = 6379
FLOATING = "10.77.0.100"

CREATE = f"mqcli crtmqm -sx -fs 128M -p {PORT} {QM}"
ADD_FLOATING = f"mqcli sethaint -m {QM} -a -f {FLOATING} -l eth0"
