"""Runs commands one after another, and follows them from a timer so that Blender stays responsive."""

import json
import re
import subprocess
from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

POLL_SECONDS = 0.2
STOPPED = 75  # the status of a bake that a signal has stopped
WARNING = re.compile("^warning: (.*)", re.MULTILINE)


@dataclass
class Command:
    title: str
    words: list[Any]  # texts and paths
    log: Path  # takes all its output, so that it never waits for Blender to read a pipe
    is_remote: bool = False  # remote.py, which is told to cancel on its standard input
    followed: int = 0  # bytes of the log

    def start(self) -> subprocess.Popen[bytes]:
        with self.log.open("wb") as log:
            try:
                return subprocess.Popen(self.words, bufsize=0, stdin=subprocess.PIPE, stdout=log, stderr=log)
            except OSError as failure:  # On Windows its text does not name the program.
                raise RuntimeError(f"Cannot run {self.words[0]}: {failure.strerror}") from None

    def read(self, start: int = 0) -> bytes:
        """The command must still be followed to its end if its log is deleted, or is on a share that drops out."""
        with suppress(OSError), self.log.open("rb") as log:
            log.seek(start)
            return log.read()
        return b""

    def new_lines(self) -> str:
        lines = b"".join(self.read(self.followed).rpartition(b"\n")[:2])
        self.followed += len(lines)
        return lines.decode(errors="replace")


# A task yields each command, and is resumed with its output. It returns the message for the panel.
Task = Generator[Command, str, str]


def cause_of_failure(output: str) -> str:
    causes = re.findall(r"^(?:error|Lightfarm): (?!warning|wrote)([^\r\n]*)", output, re.MULTILINE)
    return causes[-1] if causes else ""


class Runner:
    def __init__(self) -> None:
        self.running: tuple[Task, Command, subprocess.Popen[bytes]] | None = None
        self.fraction = 0.0
        self.message = self.address = ""  # The address is the viewer's, while a command serves it.
        self.failed = self.cancelled = False
        self.warnings: list[str] = []

    def start(self, task: Task) -> None:
        self.failed = self.cancelled = False
        self.advance(task, None)
        if not bpy.app.timers.is_registered(poll):
            bpy.app.timers.register(poll, persistent=True)

    def advance(self, task: Task, output: Any) -> None:
        try:
            command = task.send(output)
            self.running, self.fraction, self.message = (task, command, command.start()), 0, command.title
        except StopIteration as end:
            self.message = end.value
        except (OSError, RuntimeError, ValueError) as failure:  # from a program, an operator, and flags with bad quotes
            self.message, self.failed = str(failure), True

    def warn(self, warnings: list[str]) -> None:
        self.warnings = list(dict.fromkeys(self.warnings + warnings))

    def follow(self, output: str) -> None:
        self.warn(WARNING.findall(output))
        reports = re.findall(r'^\{"fraction".*\}$', output, re.MULTILINE)
        if reports and not self.cancelled:
            with suppress(ValueError):  # A full disk or a killed job may have cut a line short.
                report = json.loads(reports[-1])
                self.fraction, self.message = report["fraction"] or 0, report["text"]
        served = re.search(r"^viewer: (http://127\.0\.0\.1:\d+/\w+/)$", output, re.MULTILINE)
        if served:
            self.address = served[1]
            bpy.ops.wm.url_open(url=self.address)

    def step(self) -> None:
        if not self.running:
            return
        task, command, process = self.running
        status = process.poll()
        if status is None:
            return self.follow(command.new_lines())
        output = command.read().decode(errors="replace")
        process.communicate()  # This closes its input.
        self.running, self.address = None, ""
        self.warn(WARNING.findall(output))
        cause = cause_of_failure(output) if status else ""
        # An error counts after a cancel too: the bake could not be saved, or the host may not have heard.
        if status == STOPPED or (self.cancelled and not cause):
            self.message = "Stopped"
        elif status != 0:
            self.message, self.failed = cause or f"{command.title} failed with status {status}. See {command.log}", True
        else:
            self.advance(task, output)

    def cancel(self) -> None:
        """A bake saves what it has traced before it ends."""
        if not self.running:
            return
        self.cancelled, self.message = True, "Stopping"
        _, command, process = self.running
        if command.is_remote and process.stdin:
            with suppress(OSError):  # It has just ended.
                process.stdin.write(b"\n")
        else:
            process.terminate()

    def reset(self) -> None:
        """Ending the client leaves a bake on another machine running."""
        if self.running:
            self.running[2].terminate()
        self.__init__()


runner = Runner()


def poll() -> float | None:
    runner.step()
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions:
                if area.type == "VIEW_3D" and region.type == "UI":
                    region.tag_redraw()
    return POLL_SECONDS if runner.running else None
