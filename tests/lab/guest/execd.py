"""Runs on every node: executes the host's commands and installs its files. wire.py has the protocol."""

import binascii
import fcntl
import json
import os
import select
import signal
import socket
import subprocess
import threading
import time
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mqlab import wire
else:
    import wire

ENVIRONMENT = {
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/root", "USER": "root", "LOGNAME": "root", "LANG": "C.UTF-8",
}


def install(files: list[dict[str, Any]]) -> None:
    """Replace each file atomically. Directories that exist stay as they are, symbolic links included."""
    for file in files:
        path, kind = file["path"], file["kind"]
        new = path + ".mqlab-new"
        if kind == "directory":
            os.makedirs(path, file["mode"], exist_ok=True)
            continue
        if kind == "absent":
            if os.path.lexists(path):
                os.unlink(path)
            continue
        if os.path.lexists(new):
            os.unlink(new)
        if kind == "link":
            os.symlink(file["data"], new)
        else:
            with open(new, "wb") as output:
                output.write(binascii.a2b_base64(file["data"]))
            os.chmod(new, file["mode"])
        os.rename(new, path)
    os.sync()


def discard(pipe: int) -> None:
    """Swallow what a daemon left behind by a command still writes, to spare it a SIGPIPE."""
    os.set_blocking(pipe, True)
    while os.read(pipe, wire.CHUNK):
        pass
    os.close(pipe)


class Command:
    def __init__(self, connection: socket.socket, text: str) -> None:
        self.connection = connection
        (out, out_end), (err, err_end) = os.pipe(), os.pipe()
        self.outputs = {out: wire.STDOUT, err: wire.STDERR}
        self.process = subprocess.Popen(["/bin/bash", "--norc", "-c", text], stdin=subprocess.PIPE,
                                        stdout=out_end, stderr=err_end, cwd="/root", env=ENVIRONMENT,
                                        start_new_session=True)
        os.close(out_end)
        os.close(err_end)
        # Queued, so that a command which does not read its input still gets its signals.
        self.input: SimpleQueue[bytes] = SimpleQueue()

    def kill(self, number: int) -> None:
        if self.process.returncode is None:
            try:
                os.killpg(self.process.pid, number)
            except ProcessLookupError:
                pass

    def feed(self) -> None:
        assert self.process.stdin
        try:
            with self.process.stdin as pipe:
                while data := self.input.get():
                    pipe.write(data)
                    pipe.flush()
        except BrokenPipeError:
            pass

    def listen(self) -> None:
        try:
            while True:
                kind, payload = wire.receive(self.connection)
                if kind == wire.SIGNAL:
                    self.kill(int(payload))
                else:
                    self.input.put(payload)
        except OSError:
            self.kill(signal.SIGKILL)
            self.input.put(b"")

    def forward(self, pipe: int, size: int) -> None:
        if data := os.read(pipe, size):
            wire.send(self.connection, self.outputs[pipe], data)
        else:
            del self.outputs[pipe]
            os.close(pipe)

    def relay(self) -> None:
        """Pass output on until the shell ends, not until the pipes close: a daemon may hold them."""
        ended = os.pidfd_open(self.process.pid)
        try:
            finished = False
            while not finished:
                ready = select.select([ended, *self.outputs], [], [])[0]
                finished = ended in ready
                if finished:
                    ready = select.select(list(self.outputs), [], [], 0)[0]
                for pipe in ready:
                    self.forward(pipe, fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ))
        finally:
            os.close(ended)
            for pipe in self.outputs:
                threading.Thread(target=discard, args=[pipe], daemon=True).start()

    def run(self) -> None:
        listener = threading.Thread(target=self.listen, daemon=True)
        listener.start()
        threading.Thread(target=self.feed, daemon=True).start()
        try:
            self.relay()
        except OSError:
            self.kill(signal.SIGKILL)
        status = self.process.wait()
        wire.send(self.connection, wire.EXIT, b"%d" % (status if status >= 0 else 128 - status))
        # Closing with input unread would reset the connection and could lose the status.
        listener.join(60)


def serve(connection: socket.socket) -> None:
    with connection:
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            request = json.loads(wire.receive(connection)[1])
            if "command" in request:
                Command(connection, request["command"]).run()
                return
            try:
                if "files" in request:
                    install(request["files"])
                wire.send(connection, wire.EXIT, b"0")
            except OSError as error:
                wire.send(connection, wire.STDERR, str(error).encode())
                wire.send(connection, wire.EXIT, b"1")
        except ConnectionError:
            pass


def main() -> None:
    with open("/sys/class/net/mgmt/address") as mac:
        address = f"10.77.9.{int(mac.read().split(':')[-1])}"
    server = socket.create_server((address, wire.PORT), backlog=64)
    while True:
        try:
            threading.Thread(target=serve, args=[server.accept()[0]], daemon=True).start()
        except (OSError, RuntimeError):
            time.sleep(0.1)  # Out of descriptors or threads for now.


if __name__ == "__main__":
    main()
