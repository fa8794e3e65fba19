"""Runs one `lightfarm` command on another machine, through the user's ssh. docs/remote.md gives the protocol.

This is a program of its own, so that Blender never waits for the network. Its argument is JSON with the fields of
Order. It prints the command's output and exits with its status. A line on standard input cancels the command, and
the end of that input closes the connection.
"""

import hashlib
import json
import os
import re
import shlex
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import IO, Any

PROTOCOL = 1
BLOCK_BYTES = 1 << 20
STOPPED = 75
MANIFEST = "lightmaps.json"
# There is no terminal on which to ask for a password. A connection that is silent for a minute counts as lost.
SSH_OPTIONS = ["BatchMode=yes", "ConnectTimeout=20", "ServerAliveInterval=15", "ServerAliveCountMax=4"]
VIEWER = re.compile(rb"^viewer: http://127\.0\.0\.1:(\d+)(.*)", re.MULTILINE)


@dataclass
class Order:
    host: str
    program: str  # on the host
    workspace: str  # on the host
    command: list[str]
    send: str  # the folder of the command's input files, or ""
    fetch: str  # the folder for its output, or ""


class Failure(Exception):
    pass


def say(line: str) -> None:
    """On Windows, `print` would use a code page and end the line with a carriage return."""
    sys.stdout.buffer.write(f"{line}\n".encode(errors="replace"))
    sys.stdout.flush()


class Connection:
    """It ends with this process, because the host's side ends when its input does."""

    def __init__(self, order: Order, *flags: str) -> None:
        options = [f"-o{option}" for option in SSH_OPTIONS]
        words = ["ssh", "-T", *options, *flags, "--", order.host, f"{shlex.quote(order.program)} remote"]
        try:
            self.ssh = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        except OSError as failure:  # On Windows its text does not name the program.
            raise Failure(f"cannot run ssh: {failure.strerror}") from None
        assert self.ssh.stdin and self.ssh.stdout and self.ssh.stderr
        self.host, self.is_baking = order.host, False
        self.input: IO[bytes] = self.ssh.stdin
        self.output: IO[bytes] = self.ssh.stdout
        self.complaints: list[bytes] = []
        self.listener = threading.Thread(target=self.complaints.extend, args=[self.ssh.stderr], daemon=True)
        self.listener.start()
        self.await_greeting()

    def failure(self) -> Failure:
        self.listener.join(5)
        said = b"".join(self.complaints).decode(errors="replace").strip().splitlines()
        if said and said[-1].startswith("error: "):
            return Failure(f"{self.host}: {said[-1].removeprefix('error: ')}")
        if self.is_baking:
            return Failure(f"the connection to {self.host} was lost. A bake goes on; press the same button to join it.")
        return Failure(f"{self.host}: {' '.join(said[-2:]) or 'the connection was lost'}")

    def await_greeting(self) -> None:
        """A login script may print other lines first."""
        greeting = next((json.loads(line) for line in self.output if line.startswith(b'{"lightfarm"')), None)
        if not greeting:
            raise self.failure()
        if greeting["protocol"] != PROTOCOL:
            raise Failure(f"{self.host} has Lightfarm {greeting['lightfarm']}; install that release's extension")

    def send(self, data: bytes) -> None:
        try:
            self.input.write(data)
            self.input.flush()
        except OSError:
            raise self.failure() from None

    def receive(self) -> tuple[dict[str, Any], bytes]:
        line = self.output.readline()
        if line.endswith(b"\n"):
            header = json.loads(line)
            data = self.output.read(header.get("size", 0))
            if len(data) == header.get("size", 0):
                return header, data
        raise self.failure()


def blocks_of(data: bytes) -> Iterator[memoryview]:
    """Blocks are counted from the end, so moving an object in a .glb changes only those of the JSON at its start."""
    for end in reversed(range(len(data), 0, -BLOCK_BYTES)):
        yield memoryview(data)[max(end - BLOCK_BYTES, 0):end]


def read_files(folder: Path) -> tuple[dict[str, list[tuple[str, int]]], dict[str, memoryview]]:
    """Returns the request's list of files, and the blocks by their hashes."""
    files: dict[str, list[tuple[str, int]]] = {}
    blocks: dict[str, memoryview] = {}
    for path in sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith(".")):
        hashed = [(hashlib.sha256(block).hexdigest(), block) for block in blocks_of(path.read_bytes())]
        files[path.name] = [(digest, len(block)) for digest, block in hashed]
        blocks.update(hashed)
    return files, blocks


def write_parts(files: dict[Path, bytes]) -> None:
    """Writes all of the files or none."""
    try:
        for path, data in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
    except OSError:
        for path in filter(Path.is_file, files):
            path.unlink()
        raise


def write_export(files: dict[str, bytes], folder: Path) -> None:
    """As `lightfarm export` does, this replaces only an earlier export's scene, and only once all files are written.
    The manifest is missing while old and new files are mixed."""
    if (folder / "scene.glb").exists() and not any(folder.glob(f"{MANIFEST}*")):
        raise Failure(f"{folder / 'scene.glb'} is not from an earlier export; choose another folder")
    if any(PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts for name in files):
        raise Failure("the host sent a file that is outside the export")
    parts = {folder / f"{name}.part": files[name] for name in sorted(files, key=lambda name: name == MANIFEST)}
    write_parts(parts)
    (folder / MANIFEST).unlink(missing_ok=True)
    for part in parts:
        part.replace(part.with_suffix(""))


class Client:
    def __init__(self, order: Order) -> None:
        self.order = order
        self.has_asked = False  # From then on the host may start the command, so a cancel must reach it.
        self.cancelled = threading.Event()
        self.tunnels: list[Connection] = []

    def obey_input(self) -> None:
        while os.read(sys.stdin.fileno(), 64) and self.has_asked:
            self.cancelled.set()
        os._exit(STOPPED)

    def pass_on_cancel(self, connection: Connection) -> None:
        self.cancelled.wait()
        with suppress(Failure):  # The main thread reports a lost connection.
            connection.send(b"cancel\n")

    def send_request(self, connection: Connection) -> dict[str, memoryview]:
        """Returns the blocks of its files."""
        order, blocks = self.order, {}
        request: dict[str, Any] = {"workspace": order.workspace, "command": order.command, "fetch": bool(order.fetch)}
        if order.send:
            request["files"], blocks = read_files(Path(order.send))
        self.has_asked = True
        connection.send(json.dumps(request).encode() + b"\n")
        return blocks

    def upload(self, connection: Connection, blocks: dict[str, memoryview]) -> None:
        wanted = [blocks[digest] for digest in connection.receive()[0]["want"]]
        size = sum(map(len, wanted))
        say(f"sending {size} bytes")
        for index, block in enumerate(wanted):
            if self.cancelled.is_set():  # The host starts nothing while it lacks a block.
                sys.exit(STOPPED)
            say(json.dumps({"fraction": index / len(wanted), "text": f"sending {size / 1e6:.1f} MB"}))
            connection.send(bytes(block))

    def tunnel(self, address: re.Match[bytes]) -> bytes:
        """The viewer's port is not known until it listens, so forwarding it takes a second connection. That one must
        not end over a forwarding in the user's configuration, whose port another of their sessions may hold."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        forward = f"127.0.0.1:{port}:127.0.0.1:{int(address[1])}"
        try:
            self.tunnels.append(Connection(self.order, "-oExitOnForwardFailure=no", "-L", forward))
        except Failure as failure:
            return f"warning: the viewer cannot be reached: {failure}".encode()
        return b"viewer: http://127.0.0.1:%d%s" % (port, address[2])

    def start(self) -> Connection:
        threading.Thread(target=self.obey_input, daemon=True).start()
        connection = Connection(self.order, "-oClearAllForwardings=yes")
        blocks = self.send_request(connection)
        if self.order.send:
            self.upload(connection, blocks)
            connection.is_baking = True
        threading.Thread(target=self.pass_on_cancel, args=[connection], daemon=True).start()
        return connection

    def run(self) -> int:
        connection = self.start()
        files: dict[str, bytes] = {}
        while True:
            header, data = connection.receive()
            if "status" in header:
                if header["status"] == 0 and self.order.fetch:
                    write_export(files, Path(self.order.fetch))
                return header["status"]
            if "output" in header:
                sys.stdout.buffer.write(VIEWER.sub(self.tunnel, data))
                sys.stdout.flush()
            else:
                files[header["file"]] = data


if __name__ == "__main__":
    try:
        sys.exit(Client(Order(**json.loads(sys.argv[1]))).run())
    except (Failure, OSError) as failure:
        say(f"error: {failure}")
        sys.exit(1)
