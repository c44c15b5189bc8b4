#!/usr/bin/python3 -IS
"""LVM, dmsetup and systemctl for a box, as far as a stand-alone queue manager with DR uses them.

It runs under each tool's name. A volume is a loop device, a tap is another name for it, and a snapshot is a
copy that is made while the broker is halted. `systemctl crash` and `systemctl boot` stand for a power cut.
"""

import fcntl
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import zlib
from contextlib import suppress
from pathlib import Path

TOOLS = "lvmconfig vgs lvs lvcreate lvremove lvchange dmsetup systemctl".split()
HOME = Path("/var/lib/box")
WANTED = Path("/etc/systemd/system/multi-user.target.wants")
LIBEXEC = "/usr/local/libexec/mqha"
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def option(words, name):
    return words[words.index(name) + 1]


def attach(image, node):
    """The loop device goes with the process that holds it, and so with the box at the latest."""
    device = subprocess.check_output(["losetup", "--find", "--show", image], text=True).strip()
    with open(device) as held:
        holder = subprocess.Popen(["sleep", "infinity"], stdin=held, start_new_session=True, **QUIET)
        subprocess.check_call(["losetup", "--detach", device])
    node.parent.mkdir(exist_ok=True)
    node.symlink_to(device)
    Path(f"{image}.holder").write_text(str(holder.pid))


def detach(image, node):
    os.kill(int(Path(f"{image}.holder").read_text()), signal.SIGKILL)
    node.unlink()
    image.unlink()


def image_of(volume):
    return HOME / f"{Path(volume).name}.image"


def lvm(tool, words):
    record = HOME / "volumes.json"
    volumes = json.loads(record.read_text()) if record.exists() else {}
    if tool == "vgs":
        print(json.dumps({"report": [{"vg": [{"vg_free": str(8 << 30)}]}]}))
    elif tool == "lvs":
        tag = option(words, "--select").partition("=")[2]
        print(json.dumps({"report": [{"lv": [row for row in volumes.values() if row["lv_tags"] == tag]}]}))
    elif tool == "lvcreate":
        name, size = option(words, "--name"), int(option(words, "--size")[:-1]) << 20
        origin = Path(words[-1]).name if "--snapshot" in words else ""
        subprocess.check_call(["cp", "--sparse=always", image_of(origin), image_of(name)] if origin
                              else ["truncate", "-s", str(size), image_of(name)])
        attach(image_of(name), Path("/dev/box", name))
        volumes[name] = {"lv_name": name, "lv_size": str(size), "origin": origin, "lv_attr": "-wi-a",
                         "lv_time": time.ctime(), "lv_tags": option(words, "--addtag")}
    elif tool == "lvremove":
        gone = Path(words[-1]).name
        for name in [name for name, row in volumes.items() if gone in (name, row["origin"])]:
            detach(image_of(name), Path("/dev/box", name))
            del volumes[name]
    record.write_text(json.dumps(volumes))


def tell_brokers(number):
    for record in Path("/run/mqha").glob("*.serving"):
        with suppress(OSError, ValueError):
            os.kill(json.loads(record.read_text())["pid"], number)


def count_writes(tap, message):
    """An area's checksum stands for the number of writes to it."""
    region = HOME / f"{tap}.area"
    if message[0] == "@stats_create":
        region.write_text(message[2])
    elif message[0] == "@stats_print":
        sectors = int(region.read_text())
        with image_of((HOME / f"{tap}.volume").read_text()).open("rb") as image:
            for number, area in enumerate(iter(lambda: image.read(sectors * 512), b"")):
                print(f"{number * sectors}+{sectors} 0 0 0 0 {zlib.crc32(area)} 0 0 0 0 0 0 0 0")


def freeze_far_copy(name, how):
    volume = Path("/var/lib/mqha/volumes", name.removeprefix("mqha.round."))
    if (volume / "dr").exists():
        subprocess.call(["fsfreeze", how, volume])


def dmsetup(words):
    verb, name = [word for word in words if not word.startswith("-")][:2]
    node, listed = Path("/dev", f"dm-{name}"), Path("/sys/block", f"dm-{name}")
    if verb == "create":
        _, _, kind, volume, *_ = option(words, "--table").split()
        if kind == "snapshot-origin":
            os.close(os.open(volume, os.O_RDONLY | os.O_EXCL))  # fails while it is mounted
            Path("/dev/mapper", name).symlink_to(Path(volume).resolve())
            (HOME / f"{name}.volume").write_text(volume)
            return
        tell_brokers(signal.SIGSTOP)
        freeze_far_copy(name, "--freeze")
        subprocess.call(["cp", "--sparse=always", image_of(volume), image_of(name)])
        freeze_far_copy(name, "--unfreeze")
        tell_brokers(signal.SIGCONT)
        node.unlink(missing_ok=True)
        attach(image_of(name), node)
        (listed / "dm").mkdir(parents=True)
        (listed / "dm/name").write_text(f"{name}\n")
    elif verb == "remove" and ".tap." in name:
        Path("/dev/mapper", name).unlink()
    elif verb == "remove":
        shutil.rmtree(listed)
        detach(image_of(name), node)
    elif verb == "message":
        count_writes(name, words[3:])
    elif verb == "status":
        print("0 1 snapshot 0/1 0")


def standalone(action, unit):
    return [f"{LIBEXEC}/mqha-worker", "standalone", action, unit.partition("@")[2].removesuffix(".service")]


def leader(unit):
    with suppress(OSError):
        pid = int((HOME / f"{unit}.pid").read_text())
        if Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z":
            return pid
    return None


def start(unit):
    if not leader(unit):
        command = standalone("run", unit) if "@" in unit else [f"{LIBEXEC}/{unit}"]
        with (HOME / f"{unit}.log").open("a") as log:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                                       start_new_session=True)
        (HOME / f"{unit}.pid").write_text(str(process.pid))


def kill(unit):
    if pid := leader(unit):
        os.killpg(pid, signal.SIGKILL)
    while leader(unit):
        time.sleep(0.01)


def stop(unit):
    if leader(unit) and "@" in unit:
        subprocess.call(standalone("stop", unit))
        kill(unit)
        subprocess.call(standalone("unmount", unit))
    kill(unit)


def systemctl(words):
    verb, unit = words[0], words[-1]
    if verb == "enable":
        (WANTED / unit).touch()
    if verb == "disable":
        (WANTED / unit).unlink(missing_ok=True)
    if verb in ("disable", "restart"):
        stop(unit)
    if verb in ("enable", "restart"):
        start(unit)
    for each in sorted(WANTED.glob("mqha-*")):
        if verb == "crash":
            kill(each.name)
        if verb == "boot":
            start(each.name)
    return int(verb == "is-active" and not leader(unit))


def main():
    tool, words = Path(sys.argv[0]).name, sys.argv[1:]
    if tool == "systemctl":
        return systemctl(words)
    os.setsid()  # the kernel's part of the real tools cannot be killed half way either
    with (HOME / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return dmsetup(words) if tool == "dmsetup" else lvm(tool, words)


if __name__ == "__main__":
    sys.exit(main())
