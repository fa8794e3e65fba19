"""Writes the open Blender scene as a Lightfarm job whose bake matches Cycles:

    blender --background level.blend --python blender_job.py -- [--absolute-paths] FOLDER

FOLDER gets job.yaml, scene.glb, and any sky image and IES profiles. The .blend file is left as it is.
The folder lightfarm_blender must lie beside this script.
"""

import sys
from pathlib import Path

import bpy


def main(words: list[str]) -> None:
    absolute = words[:1] == ["--absolute-paths"]
    if len(words) != 1 + absolute:
        sys.exit(__doc__)
    if not bpy.app.background:
        sys.exit("The conversion changes the open scene, so run it with --background.")
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    from lightfarm_blender.job import write_job

    write_job(Path(words[-1]).resolve(), absolute)


if __name__ == "__main__":
    main(sys.argv[sys.argv.index("--") + 1:] if "--" in sys.argv else [])
