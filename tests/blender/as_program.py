"""Gives Blender's own Python module the few flags of the program that Lightfarm and its tests use."""

import argparse
import os
import runpy
import sys

import bpy

parser = argparse.ArgumentParser()
parser.add_argument("file", nargs="?")
parser.add_argument("--python", required=True)
parser.add_argument("--python-exit-code", choices=["1"])
for flag in ("--background", "--factory-startup", "--disable-autoexec"):
    parser.add_argument(flag, action="store_true")
options = parser.parse_args(sys.argv[1:sys.argv.index("--")])
if options.file:
    bpy.ops.wm.open_mainfile(filepath=options.file, use_scripts=not options.disable_autoexec)
runpy.run_path(options.python, run_name="__main__")
sys.stdout.flush()
os._exit(0)  # The module of Blender 4.2 crashes as Python shuts down after a glTF export.
