"""What encryption costs a broker's synced writes, a takeover and a resync, against the same pair in clear."""

import re
import subprocess
from statistics import median

from harness import FLOATING, PORT
from harness.encryption import set_encryption, wait_encryption
from harness.faults import RESOURCE
from measure import judge, outage_of, progress, save, table
from rate import for_seconds, write_rate
from resync import Resync
from stacks import Mqha

MODES = ("on", "off")
ROUNDS = 3
TURNS = 3
VOLUME_MB = 128


def cipher_rate(name):
    """In MB a second, for one core of this host and pieces of a packet's size."""
    said = subprocess.run(["openssl", "speed", "-evp", name, "-bytes", "1400", "-seconds", "1", "-mr"],
                          capture_output=True, text=True, timeout=60, check=True).stdout
    return float(re.findall(r"^\+F:.*:([\d.]+)$", said, re.M)[0]) / 1e6


def move(stack):
    stack.order_move()
    stack.swap()
    stack.settle()


def run(pair, args):
    """Each round has both modes, in the opposite order to the last, so that the host's drift cancels."""
    stack = Mqha(pair)
    writes, cuts, resyncs = ({mode: [] for mode in MODES} for _ in range(3))
    for number in range(min(args.runs, ROUNDS)):
        for mode in MODES[::-1] if number % 2 else MODES:
            stack.settle()
            set_encryption(mode, *pair.nodes)
            wait_encryption(mode, *pair.nodes)
            if number == 0:
                if stack.primary is not pair.a:
                    move(stack)
                resyncs[mode].append(Resync(pair, RESOURCE).rate(VOLUME_MB))
                stack.settle()
            writes[mode] += [write_rate(FLOATING, PORT, for_seconds(1)) for _ in range(TURNS)]
            # An election would add most of a second to some cuts and not to others.
            if stack.primary_is_elected():
                move(stack)
            cuts[mode].append(outage_of(stack.power_cut))
            progress(f"{mode}: {median(writes[mode][-TURNS:]):.0f} messages a second, "
                     f"a takeover in {cuts[mode][-1]:.2f} s")

    ciphers = {name: cipher_rate(name) for name in ("chacha20-poly1305", "aes-256-gcm")}
    save("bench-encryption", {"writes": writes, "power_cut": cuts, "resync": resyncs, "ciphers": ciphers})
    rows = {"Messages a second": writes, "Power cut, seconds": cuts, "Resync, MB a second": resyncs}
    ratios = [median(each["on"]) / median(each["off"]) for each in rows.values()]
    table(["Median", "Encrypted", "Clear", "Ratio"],
          [[name, *(f"{median(each[mode]):.2f}" for mode in MODES), f"{ratio:.2f}"]
           for (name, each), ratio in zip(rows.items(), ratios)])
    print("\nOne core of this host, by OpenSSL: "
          + ", ".join(f"{name} {rate:.0f} MB/s" for name, rate in ciphers.items()))
    return all([judge("Synced writes, encrypted over clear", ratios[0], at_least=0.8),
                judge("Power cut, encrypted over clear", ratios[1], at_most=1.05)])
