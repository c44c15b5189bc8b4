"""The rate of synced writes: under mqha, on a DRBD volume made by hand, and with no replication."""

from statistics import median

import byhand
from harness import PORT, QM
from measure import judge, save, table
from rate import for_seconds, write_rate

SIZE_MB = 512
TURN_SECONDS = 1
TURNS_A_RUN = 5


def run(pair, args):
    ports = {"mqha": PORT, "by hand": PORT + 1, "unreplicated": PORT + 2}
    pair.a.run(f"mqha create {QM} --size {SIZE_MB}M --port {ports['mqha']} && "
               f"mqha create ALONE --standalone --size {SIZE_MB}M --port {ports['unreplicated']}",
               timeout=300)
    byhand.create(pair, SIZE_MB, ports["by hand"], net="max-buffers 8000;")
    pair.a.run(f"mount -o noatime {byhand.DEVICE} {byhand.MOUNT} && "
               f"{byhand.broker_program(pair.a)} {byhand.BROKER_CONFIG} --daemonize yes")
    pair.wait_normal(primary=pair.a)

    # Short turns, so that a slow spell of the host falls on all alike.
    rates = {name: [] for name in ports}
    for _ in range(args.runs * TURNS_A_RUN):
        for name, port in ports.items():
            rates[name].append(write_rate(pair.a.address(), port, for_seconds(TURN_SECONDS)))
    save("bench-writes", rates)
    table(["", f"Messages a second, median (worst) of {len(rates['mqha'])} turns"],
          [[name, f"{median(values):.0f} ({min(values):.0f})"] for name, values in rates.items()])
    print(f"\nmqha over unreplicated: {median(rates['mqha']) / median(rates['unreplicated']):.2f}")
    return judge("mqha over DRBD by hand", median(rates["mqha"]) / median(rates["by hand"]), at_least=0.95)
