#!/usr/bin/env python3
"""How soon the viewer has light, and what serving costs. It asks as the page does, without a browser:

    tests/bench/viewer.py LIGHTFARM SCENE X,Y,Z:X,Y,Z [FLAGS OF BAKE]

The camera stands at the first point and looks at the second, and later the other way round.
The scene gets a sun and a sky. Light counts as there once 95% of the squares that get any within WINDOW have some.
"""
import contextlib
import json
import pathlib
import signal
import struct
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterator

WINDOW, POLL, SQUARE_BYTES = 6.0, 0.06, 12 + 8 * 256
program, scene, camera, *flags = sys.argv[1:]
position, target = ([float(number) for number in point.split(",")] for point in camera.split(":"))


def write_job(job: pathlib.Path, lux: float, views: bool) -> None:
    keys = {"scene": str(pathlib.Path(scene).resolve()), "samples": 1 << 24, "target_error": 0, "denoise": "off",
            "environment": {"color": [1, 1, 1]},
            "lights": [{"type": "sun", "intensity": lux, "direction": [0.2, -1, 0.3]}],
            "views": [{"position": position, "target": target, "fov": 60}] if views else []}
    job.write_text(json.dumps(keys))


class Page:
    def __init__(self, address: str) -> None:
        self.address, self.epoch, self.mark = address, 0, 0
        self.squares: set[bytes] = set()

    def ask(self, path: str, body: bytes | None = None) -> bytes:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.address + path, body).read()

    def look(self, eye: list[float], point: list[float]) -> None:
        view = {"position": eye, "target": point, "fov": 1.05, "aspect": 16 / 9}
        self.ask(f"{self.epoch}/view", json.dumps(view).encode())

    def poll(self) -> None:
        epoch = json.loads(self.ask("status"))["epoch"]
        if epoch != self.epoch:
            self.epoch, self.mark, self.squares = epoch, 0, set()
        left = 0
        with contextlib.suppress(urllib.error.HTTPError):
            changes = self.ask(f"{epoch}/light/{self.mark}")
            mark, left = struct.unpack_from("dd", changes)
            self.mark = int(mark)
            self.squares.update(changes[at:at + 12] for at in range(16, len(changes), SQUARE_BYTES))
        time.sleep(0 if left else POLL)

    def time_light(self, what: str, start: float, after_epoch: int = 0) -> None:
        known = 0 if after_epoch else len(self.squares)
        counts: list[tuple[float, int]] = []
        while not counts or time.monotonic() - start < counts[0][0] + WINDOW:
            self.poll()
            if self.epoch > after_epoch and len(self.squares) > known:
                counts.append((time.monotonic() - start, len(self.squares) - known))
        nearly = next(seconds for seconds, count in counts if count >= 0.95 * counts[-1][1])
        print(f"{what}: first light in {counts[0][0]:.2f} s, 95% of {counts[-1][1]} squares in {nearly:.2f} s")


@contextlib.contextmanager
def serving(job: pathlib.Path, *more: str) -> Iterator[Page]:
    job.with_suffix(".h5").unlink(missing_ok=True)
    with subprocess.Popen([program, "bake", job, "--serve", "0", *more, *flags], stderr=subprocess.PIPE) as bake:
        try:
            yield Page(next(line.split()[1].decode() for line in bake.stderr or [] if line.startswith(b"viewer:")))
        finally:
            bake.send_signal(signal.SIGINT)
            bake.communicate()


def measure_delays(job: pathlib.Path) -> None:
    write_job(job, 10, views=True)
    start = time.monotonic()
    with serving(job, "--watch") as page:
        page.time_light("from the command", start)
        start = time.monotonic()
        page.look(target, position)
        page.time_light("from looking back", start)
        page.look(position, target)
        write_job(job, 20, views=True)
        page.time_light("from a change of light", time.monotonic(), page.epoch)


def measure_speed(job: pathlib.Path, watched: bool) -> float:
    write_job(job, 10, views=False)
    with serving(job) as page:
        while not page.squares:
            page.poll()
        end = time.monotonic() + 2 * WINDOW
        while time.monotonic() < end:
            page.poll() if watched else time.sleep(POLL)
    info = json.loads(subprocess.check_output([program, "info", job.with_suffix(".h5"), "--json"]))
    return info["paths"] / info["seconds"]["trace"] / 1e6


with tempfile.TemporaryDirectory() as folder:
    path = pathlib.Path(folder, "job.yaml")
    measure_delays(path)
    alone, served = measure_speed(path, False), measure_speed(path, True)
    print(f"{alone:.4g} Mpaths/s with no page open, {served:.4g} with one ({100 * (served / alone - 1):+.1f}%)")
