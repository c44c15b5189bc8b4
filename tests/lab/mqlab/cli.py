"""The command line: one small function for each command."""

import argparse
import dataclasses
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from . import debian, lab, network, product, wire
from .base import PATH, LabError, say
from .faults import FAULTS, Fault
from .hypervisor import HYPERVISORS
from .lab import Lab
from .machine import Machine
from .remote import Job, Sink
from .state import Options

Args = argparse.Namespace
UNREACHABLE = 255


def _node(args: Args) -> Machine:
    return Lab.find().node(args.node)


def _up(args: Args) -> None:
    Lab.up(Options(release=args.release, hypervisor=args.hypervisor, witness=args.witness, bare=args.bare,
                   unpaired=args.unpaired, packages=args.packages, node_names=args.node_names,
                   drbd_module=args.drbd_module, commit=args.commit, dr=args.dr))
    say("up")


def _build(args: Args) -> None:
    product.build(args.release)
    print(f"tree  {debian.guest_tree(args.release)}\nstage {product.work_directory(args.release) / 'stage'}")


def _writer(descriptor: int) -> Sink:
    def write(data: bytes) -> None:
        while data:
            data = data[os.write(descriptor, data):]
    return write


def _feed(job: Job) -> None:
    with suppress(OSError):
        # Reading the terminal from the background would stop this process.
        while not (os.isatty(0) and os.tcgetpgrp(0) != os.getpgrp()) and (data := os.read(0, wire.CHUNK)):
            job.write(data)
    job.write(b"")


def _on(args: Args) -> int:
    try:
        if not args.words:
            raise LabError("on: give a command")
        with _node(args).open(" ".join(args.words), _writer(1), _writer(2)) as job:
            threading.Thread(target=_feed, args=[job], daemon=True).start()
            return job.wait(args.timeout, check=False).status
    except LabError as error:
        say(str(error))
        return UNREACHABLE


def _client(args: Args) -> None:
    if not args.words:
        raise LabError("client: give a command")
    Lab.find()
    with network.entered():
        try:
            os.execvpe(args.words[0], args.words, {"PATH": PATH, **os.environ})
        except OSError as error:
            raise LabError(f"{args.words[0]}: {error.strerror}") from None


def _status(args: Args) -> None:
    found = Lab.find()
    losses = network.losses()
    print(f"{found.state.options.release} on {found.state.hypervisor}; disks in {found.state.disks}")
    for node in found.nodes:
        power = "paused" if node.paused else "on" if node.powered else "off"
        cuts = [cable.interface + ("" if cable.tap in losses["deaf"] else " (one way)")
                for cable in node.cables if cable.tap in losses["mute"]]
        cuts += [f"{cable.interface} (large frames)"
                 for cable in node.cables if cable.tap in losses["narrow"]]
        print(f"{node.name:<11} {power:<7} host name {node.host_name}; cut: {', '.join(cuts) or 'nothing'}"
              f"{'; all disks hang' if node.disks_hang else ''}")


def _fault(args: Args) -> Fault:
    kind = FAULTS[args.kind]
    return kind(_node(args), *(getattr(args, field.name) for field in dataclasses.fields(kind)[1:]))


def _add_kinds(command: argparse.ArgumentParser) -> None:
    kinds = command.add_subparsers(dest="kind", required=True, metavar="KIND")
    for name, kind in FAULTS.items():
        parser = kinds.add_parser(name, help=str(kind.__doc__).splitlines()[0], description=kind.__doc__)
        for field in dataclasses.fields(kind)[1:]:
            parser.add_argument(f"--{field.name.replace('_', '-')}", type=type(field.default),
                                default=field.default, help=f"default: {field.default}")


def _commas(text: str) -> list[str]:
    return text.split(",")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="lab", description="A virtual mqha pair; see docs/lab.md.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, summary: str, action: Callable[[Args], int | None],
            node: bool = False) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary)
        command.set_defaults(action=action)
        if node:
            command.add_argument("node", metavar="NODE", help="Appliance1, Appliance2, Witness or Recovery")
        return command

    up = add("up", "boot fresh nodes with the working tree's build and form the group", _up)
    up.add_argument("--witness", action="store_true", help="boot the third node too, as the witness")
    up.add_argument("--dr", action="store_true", help="boot Recovery too, at a far site, and link the sites")
    up.add_argument("--unpaired", action="store_true", help="form no group")
    up.add_argument("--bare", action="store_true", help="neither build nor install mqha")
    up.add_argument("--commit", help="install this commit's build, not the working tree's")
    up.add_argument("--with", dest="packages", type=_commas, action="extend", default=[],
                    metavar="PACKAGE,...", help="add Debian packages to the nodes")
    up.add_argument("--node-names", type=_commas, default=[], metavar="A,B", help="other host names")
    up.add_argument("--hypervisor", choices=HYPERVISORS, default=os.environ.get("MQHA_LAB_HYPERVISOR"),
                    help="default: uml if it boots, else qemu")
    up.add_argument("--drbd-module", metavar="DIR", default=Options().drbd_module,
                    help="load the ready-built DRBD module in this directory")
    add("down", "remove the lab, whatever state it is in", lambda args: lab.down())
    add("status", "show power and cuts", _status)
    on = add("on", "run a root shell command on a node", _on, node=True)
    on.add_argument("--timeout", type=float, default=3600, metavar="SECONDS", help="default: an hour")
    on.add_argument("words", nargs=argparse.REMAINDER, metavar="COMMAND")
    client = add("client", "run a program of the host on the clients' network", _client)
    client.add_argument("words", nargs=argparse.REMAINDER, metavar="COMMAND")
    cut = add("cut", "silently drop all that crosses these cables",
              lambda args: _node(args).cut(*args.interfaces, one_way=args.one_way), node=True)
    cut.add_argument("--one-way", action="store_true", help="drop only what the node sends")
    heal = add("heal", "restore these cables", lambda args: _node(args).heal(*args.interfaces), node=True)
    for command in (cut, heal):
        command.add_argument("interfaces", nargs="+", metavar="IFACE",
                             help=", ".join((*network.INTERFACES, network.WAN)))
    wan = add("wan", "set the round trip and the rate between the sites; with no option, lift both",
              lambda args: Lab.find().shape_wan(args.delay, args.rate))
    wan.add_argument("--delay", type=float, default=0, metavar="MS")
    wan.add_argument("--rate", type=float, default=0, metavar="MBIT")
    add("power-off", "kill a node's kernel", lambda args: _node(args).power_off(), node=True)
    add("power-on", "boot a node from its disks", lambda args: _node(args).power_on(), node=True)
    add("pause", "freeze a node", lambda args: _node(args).pause(), node=True)
    add("unpause", "thaw a node", lambda args: _node(args).unpause(), node=True)
    _add_kinds(add("fault", "make a part hang, fill up or half work", lambda args: _fault(args).inject(),
                   node=True))
    _add_kinds(add("repair", "undo a fault", lambda args: _fault(args).repair(), node=True))
    add("wipe", "replace a node by a factory-fresh one", lambda args: Lab.find().wipe(_node(args)), node=True)
    add("push", "rebuild mqha, and upgrade the running nodes to it", lambda args: Lab.find().push())
    logs = add("logs", "save every node's logs", lambda args: Lab.find().collect_logs(args.directory))
    logs.add_argument("directory", type=Path, metavar="DIR")
    build = add("build", "only build mqha for the nodes", _build)
    for command in (up, build):
        command.add_argument("--release", choices=debian.RELEASES, default=Options.release)
    add("clean", "remove the lab and its cache", lambda args: lab.clean())
    return parser


def main(argv: list[str]) -> int:
    args = _parser().parse_args(argv)
    try:
        lab.become_root()
        os.umask(0o022)
        return args.action(args) or 0
    except LabError as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
