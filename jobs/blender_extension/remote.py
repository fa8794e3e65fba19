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
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import IO, Any

PROTOCOL = 1
BLOCK_BYTES = 1 << 20
STOPPED = 75
MANIFEST = "lightmaps.json"
# There is no terminal on which to ask for a password. A connection that is silent for a minute counts as lost.
SSH_OPTIONS = ["BatchMode=yes", "ConnectTimeout=20", "ServerAliveInterval=15", "ServerAliveCountMax=4"]
VIEWER = re.compile(rb"^(viewer: http://127\.0\.0\.1:)(\d+)", re.MULTILINE)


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


class Connection:
    """It ends with this process, because the host's side ends when its input does."""

    def __init__(self, order: Order, *flags: str) -> None:
        options = [f"-o{option}" for option in SSH_OPTIONS]
        words = ["ssh", "-T", *options, *flags, "--", order.host, f"{shlex.quote(order.program)} remote"]
        self.ssh = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        assert self.ssh.stdin and self.ssh.stdout and self.ssh.stderr
        self.host, self.is_running = order.host, False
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
        if self.is_running:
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


def send_request(order: Order, connection: Connection) -> None:
    request: dict[str, Any] = {"workspace": order.workspace, "command": order.command, "fetch": bool(order.fetch)}
    if not order.send:
        return connection.send(json.dumps(request).encode() + b"\n")
    files, blocks = read_files(Path(order.send))
    connection.send(json.dumps(request | {"files": files}).encode() + b"\n")
    wanted = [blocks[digest] for digest in connection.receive()[0]["want"]]
    size = sum(map(len, wanted))
    print(f"sending {size} bytes", flush=True)
    for index, block in enumerate(wanted):
        print(json.dumps({"fraction": index / len(wanted), "text": f"sending {size / 1e6:.1f} MB"}), flush=True)
        connection.send(bytes(block))


def write_export(files: dict[str, bytes], folder: Path) -> None:
    """As `lightfarm export` does, this replaces only an earlier export's scene, and writes the manifest last."""
    if (folder / "scene.glb").exists() and not (folder / MANIFEST).exists():
        raise Failure(f"{folder / 'scene.glb'} is not from an earlier export; choose another folder")
    if any(PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts for name in files):
        raise Failure("the host sent a file that is outside the export")
    for name in sorted(files, key=lambda name: name == MANIFEST):
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_name(f"{path.name}.part").write_bytes(files[name])
        path.with_name(f"{path.name}.part").replace(path)


class Client:
    def __init__(self, order: Order) -> None:
        self.order = order
        self.connection: Connection | None = None  # from when the command has started
        self.tunnels: list[Connection] = []

    def obey_input(self) -> None:
        while os.read(sys.stdin.fileno(), 64) and self.connection:
            self.connection.send(b"cancel\n")
        os._exit(STOPPED)

    def tunnel(self, address: re.Match[bytes]) -> bytes:
        """The viewer's port is not known until it listens, so forwarding it takes a second connection."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        forward = f"127.0.0.1:{port}:127.0.0.1:{int(address[2])}"
        self.tunnels.append(Connection(self.order, "-oExitOnForwardFailure=yes", "-L", forward))
        return b"%s%d" % (address[1], port)

    def run(self) -> int:
        threading.Thread(target=self.obey_input, daemon=True).start()
        connection = Connection(self.order)
        send_request(self.order, connection)
        self.connection, connection.is_running = connection, True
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
        sys.stdout.buffer.write(f"error: {failure}\n".encode())
        sys.exit(1)
