"""The root disk that every node starts from: a guest tree, set up as an appliance.

Only with SELinux does it hold mqha.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path

from . import debian, drbd_module, selinux
from .base import run
from .cache import cached, remove
from .state import Options

CONFIG_FILE = "/etc/mqha/mqha.conf"
_GUEST = Path(__file__).resolve().parents[1] / "guest"
_UNITS = "etc/systemd/system"

_SETTINGS = {
    CONFIG_FILE: "[storage]\nvolume_group = mqha\n\n[brokers]\nallow_anonymous = yes\n",
    "/etc/fstab": "",
    "/etc/machine-id": "",
    "/etc/resolv.conf": "",
    "/etc/drbd.d/global_common.conf": "global {\n\tusage-count no;\n}\ncommon {\n}\n",
    "/etc/systemd/journald.conf.d/lab.conf":
        "[Journal]\nStorage=persistent\nSyncIntervalSec=2\nRateLimitBurst=0\nCompress=no\n",
    # UML's watchdog needs a helper on the host, and warns at length without it.
    "/etc/systemd/system.conf.d/lab.conf": "[Manager]\nRebootWatchdogSec=0\n",
    # A verification must not begin in mid-scenario. A timer needs some trigger to load.
    f"/{_UNITS}/mqha-verify.timer.d/lab.conf": "[Timer]\nOnCalendar=\nOnBootSec=10y\n",
    # Announcing every other device would take half of the boot.
    f"/{_UNITS}/systemd-udev-trigger.service.d/lab.conf":
        "[Service]\nExecStart=\nExecStart=-udevadm trigger --action=add --subsystem-match=block\n",
}
_QEMU_PACKAGES = ["linux-image-amd64", "initramfs-tools"]
_QEMU_SETTINGS = {
    "/etc/initramfs-tools/conf.d/lab": "MODULES=list\nCOMPRESS=gzip\nRESUME=none\n",
    "/usr/share/initramfs-tools/modules.d/lab": "virtio_pci\nvirtio_blk\nvirtio_net\ncrc32c_generic\next4\n",
}
_ENABLED = ["mqlab-network.service", "mqlab-exec.service"]
_DISABLED = ["corosync.service", "pacemaker.service", "snmpd.service"]
_MASKED_SERVERS = """
    valkey-server valkey-server@ redis-server redis-server@ activemq rabbitmq-server epmd epmd.socket
    nats-server mosquitto beanstalkd beanstalkd.socket pcsd pcsd-ruby drbd snmptrapd snmptrapd.socket
""".split()
_MASKED_FOR_SPEED = """
    apt-daily.timer apt-daily-upgrade.timer man-db.timer e2scrub_all.timer e2scrub_reap fstrim.timer
    dpkg-db-backup.timer logrotate.timer systemd-tmpfiles-clean.timer getty.target getty@ serial-getty@
    console-getty getty-static logd systemd-user-sessions systemd-pstore systemd-binfmt
    proc-sys-fs-binfmt_misc.automount dev-hugepages.mount dev-mqueue.mount sys-kernel-tracing.mount
    sys-kernel-config.mount sys-fs-fuse-connections.mount modprobe@ systemd-update-utmp
    systemd-update-utmp-runlevel systemd-update-done systemd-journal-catalog-update ldconfig
    systemd-hwdb-update systemd-sysusers systemd-firstboot systemd-remount-fs systemd-modules-load
    systemd-network-generator systemd-udev-load-credentials lvm2-monitor blk-availability
""".split()
_MASKED_GENERATORS = """
    cryptsetup debug getty gpt-auto hibernate-resume integritysetup rc-local run ssh system-update sysv
    tpm2 veritysetup
""".split()


def _write(root: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        path = root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_text(text)


def _link(path: Path, target: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def _lab_files() -> dict[str, str]:
    sources = [*sorted(filter(Path.is_file, _GUEST.iterdir())), Path(__file__).parent / "wire.py"]
    return {f"{_UNITS if path.suffix == '.service' else 'usr/lib/mqlab'}/{path.name}": path.read_text()
            for path in sources}


def _choose_units(root: Path) -> None:
    masked = [unit if "." in unit else f"{unit}.service" for unit in _MASKED_SERVERS + _MASKED_FOR_SPEED]
    for link in (root / _UNITS).glob("*.wants/*"):
        if link.name in _DISABLED + masked:
            link.unlink()
    for unit in masked:
        _link(root / _UNITS / unit, "/dev/null")
    for unit in _ENABLED:
        _link(root / _UNITS / "multi-user.target.wants" / unit, f"../{unit}")
    # `reboot` asks logind, which can start on demand.
    _link(root / _UNITS / "multi-user.target.wants/systemd-logind.service", "/dev/null")
    for name in _MASKED_GENERATORS:
        _link(root / f"etc/systemd/system-generators/systemd-{name}-generator", "/dev/null")
    _link(root / _UNITS / "default.target", "/lib/systemd/system/multi-user.target")


def root_image(options: Options, modules: Path | None, rpms: Sequence[Path]) -> Path:
    """A directory with root.img, which holds `modules`; if None, Debian's kernel, with vmlinuz and initrd."""
    tree = debian.guest_tree(options.release)
    extra = sorted({*options.packages, *([] if modules else _QEMU_PACKAGES),
                    *(selinux.PACKAGES if rpms else [])})
    drbd = drbd_module.find(Path(options.drbd_module)) if options.drbd_module else []

    def build(target: Path) -> None:
        root = target / "root"
        run("cp", "-a", "--reflink=auto", tree, root, timeout=600)
        if not modules:
            _write(root, _QEMU_SETTINGS)
        if extra:
            debian.add_packages(root, extra)
        if modules:
            shutil.copytree(modules, root / "usr/lib/modules", symlinks=True, dirs_exist_ok=True)
        else:
            for name in ("vmlinuz", "initrd.img"):
                shutil.copy(max((root / "boot").glob(f"{name}-*")), target / name)
        if drbd:
            drbd_module.install(drbd, root)
        _write(root, {**_SETTINGS, **_lab_files(), **(selinux.SETTINGS if rpms else {})})
        _choose_units(root)
        for name in ("etc/hostname", "var/lib/dbus/machine-id"):
            (root / name).unlink(missing_ok=True)
        (root / "var/log/journal").mkdir(exist_ok=True)
        run("chroot", root, "python3", "-m", "compileall", "-q", "/usr/lib/mqlab")
        if rpms:
            selinux.install(rpms, root)
        run("mke2fs", "-q", "-t", "ext4", "-O", "^orphan_file", "-E", "lazy_itable_init=0", "-d", root,
            target / "root.img", "6G", timeout=900)
        run("sync", target / "root.img", timeout=600)
        remove(root)

    inputs = (tree.name, extra, modules and modules.parents[3].name, _lab_files(), Path(__file__).read_text(),
              drbd_module.digests(drbd), rpms and selinux.inputs(rpms))
    return cached(f"image-{options.release}", inputs, build)
