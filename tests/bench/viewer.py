#!/usr/bin/env python3
"""How soon the viewer has light, and what serving costs. It asks as the page does, without a browser:

    tests/bench/viewer.py LIGHTFARM SCENE X,Y,Z:X,Y,Z [FLAGS OF BAKE]

The camera stands at the first point and looks at the second, and later the other way round.
The scene gets a sun and a sky. Light counts as there once 95% of the texels that get any within WINDOW have arrived,
and the time that the page takes to see that the camera is at rest counts too.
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

WINDOW = 4.0
POLL, BRISK_POLL, BRISK_SPELL, REST = 0.06, 0.01, 0.5, 0.05  # as in the page's scripts, with half a frame in REST
SQUARE_BYTES = 12 + 8 * 256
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
        self.address, self.stage, self.epoch, self.mark, self.brisk_until = address, "", 0, 0, 0.0
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.lit: dict[bytes, int] = {}  # texels, by square

    def ask(self, path: str, body: bytes | None = None) -> bytes:
        return self.opener.open(self.address + path, body).read()

    def look(self, eye: list[float], point: list[float]) -> None:
        time.sleep(REST)
        self.ask("view", json.dumps({"position": eye, "target": point, "fov": 1.05, "aspect": 16 / 9}).encode())
        self.brisk_until = time.monotonic() + BRISK_SPELL

    def fetch(self) -> bool:
        """Whether more is waiting."""
        status = json.loads(self.ask("status"))
        if (status["stage"], status["epoch"]) != (self.stage, self.epoch):
            self.stage = status["stage"]
            self.brisk_until = time.monotonic() + BRISK_SPELL
        with contextlib.suppress(urllib.error.HTTPError):  # There is no bake, or another has taken its place.
            if status["epoch"] != self.epoch:
                self.epoch, self.mark, self.lit = status["epoch"], 0, {}
                self.ask(f"{self.epoch}/looks")
            changes = self.ask(f"{self.epoch}/light/{self.mark}")
            mark, left = struct.unpack_from("dd", changes)
            self.mark = int(mark)
            for at in range(16, len(changes), SQUARE_BYTES):  # A texel's last byte is 0 until it is lit.
                self.lit[changes[at:at + 12]] = 256 - changes[at + 19:at + SQUARE_BYTES:8].count(0)
            return left > 0
        return False

    def pause(self) -> None:
        time.sleep(BRISK_POLL if time.monotonic() < self.brisk_until else POLL)

    def follow(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            if not self.fetch():
                self.pause()

    def time_light(self, what: str, start: float, after_epoch: int = 0) -> None:
        known = 0 if after_epoch else sum(self.lit.values())
        counts: list[tuple[float, int]] = []
        while not counts or time.monotonic() - start < counts[0][0] + WINDOW:
            more = self.fetch()
            if self.epoch > after_epoch and (count := sum(self.lit.values()) - known) > 0:
                counts.append((time.monotonic() - start, count))
            if not more:
                self.pause()
        nearly = next(seconds for seconds, count in counts if count >= 0.95 * counts[-1][1])
        print(f"{what}: first light in {counts[0][0]:.3f} s, 95% of {counts[-1][1]} texels in {nearly:.3f} s", flush=True)


@contextlib.contextmanager
def baking(job: pathlib.Path, *more: str) -> Iterator[Iterator[str]]:
    """Gives the lines of its log."""
    job.with_suffix(".h5").unlink(missing_ok=True)
    with subprocess.Popen([program, "bake", job, *more, *flags], stderr=subprocess.PIPE, text=True) as bake:
        try:
            yield iter(bake.stderr or [])
        finally:
            bake.send_signal(signal.SIGINT)
            bake.communicate()


def open_page(log: Iterator[str]) -> Page:
    return Page(next(line.split()[1] for line in log if line.startswith("viewer:")))


def measure_delays(job: pathlib.Path) -> None:
    write_job(job, 10, views=True)
    start = time.monotonic()
    with baking(job, "--serve", "0", "--watch") as log:
        page = open_page(log)
        page.time_light("from the command", start)
        for lux in 20, 30:
            start = time.monotonic()
            page.look(target, position)
            page.time_light("from looking back", start)
            page.look(position, target)
            page.follow(1)
            write_job(job, lux, views=True)
            page.time_light("from a change of light", time.monotonic(), page.epoch)


def measure_speed(job: pathlib.Path, served: bool) -> float:
    write_job(job, 10, views=False)
    with baking(job, *(["--serve", "0"] if served else [])) as log:
        page = open_page(log) if served else None
        next(line for line in log if line.startswith("tracing"))
        (page.follow if page else time.sleep)(3 * WINDOW)
    info = json.loads(subprocess.check_output([program, "info", job.with_suffix(".h5"), "--json"]))
    return info["paths"] / info["seconds"]["trace"] / 1e6


with tempfile.TemporaryDirectory() as folder:
    path = pathlib.Path(folder, "job.yaml")
    measure_delays(path)
    alone, served = measure_speed(path, False), measure_speed(path, True)
    print(f"{alone:.4g} Mpaths/s with no server, {served:.4g} with a page open ({100 * (served / alone - 1):+.1f}%)")
