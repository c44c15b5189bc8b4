"""The tarball, a clone, and the agreement of the packaging files with the source. No lab is needed."""

import os
import re
import subprocess
import tarfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parents[2]
SPEC, CONTROL = "packaging/rpm/mqha.spec", "packaging/debian/control"


def read(path: str) -> str:
    return (ROOT / path).read_text(encoding="utf-8")


def run(*argv: object, cwd: Path = ROOT) -> str:
    """With none of the choices of a make that runs these tests."""
    environment = {name: value for name, value in os.environ.items()
                   if name not in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "BUILD", "PREFIX", "DESTDIR")}
    done = subprocess.run(list(map(str, argv)), cwd=cwd, env=environment, capture_output=True, text=True,
                          timeout=1800)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def subpackages() -> list[str]:
    return run("make", "-s", "subpackages").split()


def files_of(*packages: str, prefix: object = "/usr") -> list[str]:
    listed = run("make", "-s", f"PREFIX={prefix}", *(f"files-{package}" for package in packages))
    return [line.rstrip("*") for line in listed.splitlines() if not line.startswith("%dir")]


def number(name: str) -> int:
    return int(re.findall(rf"#define {name} (\d+)", read("agent/core/qm.h"))[0])


def ports(service: str) -> set[str]:
    root = ElementTree.fromstring(read(f"packaging/firewalld/{service}.xml"))
    own = {f"{port.get('port')}/{port.get('protocol')}" for port in root.iter("port")}
    return own.union(*(ports(other.attrib["service"]) for other in root.iter("include")))


@pytest.mark.core
def test_the_spec_and_debian_follow_the_table() -> None:
    spec, control = read(SPEC), read(CONTROL)
    assert re.findall(r"^Package: (.+)", control, re.M) == subpackages()
    assert re.findall(r"^%files .*-f (.+)\.files", spec, re.M) == subpackages()

    files = files_of(*subpackages())
    assert len(files) == len(set(files))
    names = {Path(path).name for path in files}
    sources = [path for kind in ("systemd", "man", "firewalld") for path in ROOT.glob(f"packaging/{kind}/*")]
    programs = re.findall(r"^MAIN_(\S+) =", read("Makefile"), re.M)
    assert {*programs, *(path.name for path in sources)} - names == set()

    stopped = " ".join(re.findall(r"^%systemd_preun (.*)", spec, re.M)).split()
    stopped += [f"{name}.service" for name in re.findall(r"systemctl stop '(\S+@)\*", spec)]
    services = [path.name for path in sources if "Restart=always" in path.read_text()]
    assert services and set(services) - set(stopped) == set()

    [version] = re.findall(r"^VERSION = (.+)", read("Makefile"), re.M)
    assert re.findall(r"^Version: +(.+)", spec, re.M) == [version]
    assert read("packaging/debian/changelog").startswith(f"mqha ({version}-")


@pytest.mark.core
def test_the_packages_require_what_is_built_with_and_loaded() -> None:
    spec, control = read(SPEC), read(CONTROL)
    makefile = read("Makefile").replace("\\\n", "")
    modules = " ".join(re.findall(r"^(?:(?!SUB)\w+_)?PACKAGES = (.+)", makefile, re.M)).split()
    required = re.findall(r"^BuildRequires: +pkgconfig\((.+)\)", spec, re.M)
    assert modules and set(modules) - set(required) == set()

    loaded = re.findall(r'LAZY\("((lib[\w-]+)\.so\.(\d+))"', read("agent/base/lazy.h"))
    assert loaded
    for library, name, major in loaded:
        assert re.search(rf"^Requires: +{re.escape(library)}%", spec, re.M), library
        assert re.search(rf"\b{name}{major},", control), library


@pytest.mark.core
def test_the_firewall_and_selinux_know_the_ports() -> None:
    pairing, peer, witness, first = map(number, ["PORT_PAIRING", "PORT_PEER", "PORT_WITNESS",
                                                 "PORT_REPLICATION_BASE"])
    last, drill = first + number("QM_MAX") - 1, number("PORT_DRILL")
    assert ports("mqha-heartbeat") == {"5405-5406/udp", f"{pairing}/tcp", f"{peer}/tcp", f"{drill}/tcp"}
    assert ports("mqha-replication") == {f"{peer}/tcp", f"{first}-{last}/tcp"}
    assert '<protocol value="esp"/>' in read("packaging/firewalld/mqha-replication.xml")
    assert ports("mqha") == ports("mqha-heartbeat") | ports("mqha-replication")
    assert ports("mqha-witness") == {f"{witness}/tcp"}
    assert ports("mqha-dr") == {f"{number('PORT_DR')}/tcp"}
    labelled = re.findall(r"portcon tcp \(?([\d ]+?)\)? \(", read("packaging/selinux/mqha_ports.cil"))
    assert labelled == [f"{pairing} {peer}", f"{witness}", f"{number('PORT_DR')}", f"{first} {last}",
                        f"{drill}"]


@pytest.mark.core
def test_the_tarball_is_whole_and_makes_itself_again(tmp_path: Path) -> None:
    run("make", "dist", f"BUILD={tmp_path}", "VERSION=9.8", "RELEASE=7")
    tarball = tmp_path / "mqha-9.8.tar.gz"
    with tarfile.open(tarball) as archive:
        names = {name.removeprefix("mqha-9.8/") for name in archive.getnames()}
    assert [name for name in names if re.search(r"^(build|\.git)(/|$)|__pycache__", name)] == []
    if (ROOT / ".git").exists():
        tracked = {name for name in run("git", "ls-files").splitlines() if (ROOT / name).exists()}
        assert tracked - names == set()

    run("tar", "-xf", tarball, cwd=tmp_path)
    unpacked = tmp_path / "mqha-9.8"
    assert re.search(r"^Version: +9\.8\nRelease: +7%", (unpacked / SPEC).read_text(), re.M)
    assert (unpacked / "packaging/debian/changelog").read_text().startswith("mqha (9.8-7) ")
    run("make", "dist", cwd=unpacked)
    assert (unpacked / "build" / tarball.name).read_bytes() == tarball.read_bytes()


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this tree is no git checkout")
def test_a_clone_builds_installs_elsewhere_and_runs(tmp_path: Path) -> None:
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    run("git", "clone", ROOT.as_uri(), clone)
    run("make", f"-j{os.cpu_count()}", "install", f"PREFIX={prefix}", cwd=clone)
    away = clone.rename(tmp_path / "away")

    def installed() -> list[str]:
        return sorted(str(path) for path in prefix.rglob("*") if not path.is_dir())

    assert installed() == sorted(files_of(*subpackages(), prefix=prefix))
    assert [path for path in installed() if not Path(path).exists()] == []
    assert run(prefix / "bin/mqha", "--version", cwd=tmp_path).startswith("mqha ")
    assert "valkey" in run(prefix / "bin/mqha", "profiles", cwd=tmp_path)
    assert "crtmqm" in run(prefix / "libexec/mqha/appliance/crtmqm", "--help", cwd=tmp_path)
    for agent in ("replica", "broker", "router"):
        described = run(prefix / "lib/ocf/resource.d/mqha" / agent, "meta-data", cwd=tmp_path)
        assert ElementTree.fromstring(described).get("name") == agent
    units = "".join(path.read_text() for path in prefix.glob("lib/systemd/system/**/*.*")
                    if path.is_file())
    programs = re.findall(r"^Exec\w+=-?(\S+)", units, re.M)
    assert programs and set(programs) - set(installed()) == set()

    run("make", "uninstall", f"PREFIX={prefix}", cwd=away)
    assert installed() == []
