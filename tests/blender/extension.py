"""Installs the extension from its zip, presses its buttons on the open file, and asserts what they do:

    blender --background scene.blend --python extension.py -- STORY ZIP LIGHTFARM

Set BLENDER_USER_RESOURCES to a scratch folder. What the stories write goes beside the .blend file.
"""

import json
import os
import re
import shutil
import signal
import socket
import sys
import time
import webbrowser
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import bpy

STORY, ZIP, PROGRAM = sys.argv[-3:]
MODULE, FOLDER = "bl_ext.user_default.lightfarm", Path(bpy.data.filepath).parent
KINDS = ("scenes", "objects", "meshes", "materials", "images", "lights", "worlds", "cameras", "libraries")


def wait(until=lambda: False):
    """Timers do not run in the background. Returns the panel's messages."""
    messages = []
    while extension.runner.running and not until():
        sys.modules[f"{MODULE}.runner"].poll()
        messages.append(extension.runner.message)
        time.sleep(0.02)
    return messages


def press(button):
    assert getattr(bpy.ops.lightfarm, button)() == {"FINISHED"}
    messages = wait()
    assert not extension.runner.failed, extension.runner.message
    return messages


def info():
    return extension.tasks.json_in((extension.tasks.Workspace(source).folder / "info.log").read_text())


def contents():
    names = {kind: sorted(each.name_full for each in getattr(bpy.data, kind)) for kind in KINDS}
    return names, [(len(mesh.vertices), mesh.uv_layers.keys(), mesh.materials[:]) for mesh in bpy.data.meshes]


def render_result(name):
    """Bounces are off, since the lightmaps hold them already."""
    scene = bpy.context.window.scene
    assert scene != source and scene.library
    scene.render.filepath, scene.cycles.samples, scene.cycles.max_bounces = str(FOLDER / name), 32, 0
    bpy.ops.render.render(write_still=True, scene=scene.name)


def bake_and_update():
    settings.quality = "DRAFT"
    settings.texels_per_unit, settings.samples = 24, 128
    assert settings.quality == "CUSTOM"
    before, saved = contents(), Path(bpy.data.filepath).read_bytes()
    press("bake")
    render_result("result.exr")
    assert (info()["samples"], info()["texels_per_unit"], info()["updates"]) == (128, 24, 0)
    press("hide_result")
    assert bpy.context.window.scene == source and contents() == before
    assert Path(bpy.data.filepath).read_bytes() == saved

    press("show_result")
    source.objects["Cube.001"].location.x += 1
    press("update")
    assert info()["updates"] == 1
    render_result("updated.exr")
    press("hide_result")
    source.render.filepath = str(FOLDER / "moved.exr")
    bpy.ops.render.render(write_still=True)


def groups_and_export():
    settings.texels_per_unit, settings.samples = 4, 16
    shed = source.objects["Shed [1]"]
    shed.lightfarm_settings.texel_scale = 1.1
    source.objects["Hedge"].lightfarm_settings.lightmap = True
    assert shed["lightfarm"].to_dict() == {"texel_scale": 1.1} and "lightfarm" not in source.objects["Hedge"]
    bulb = bpy.data.objects.new("Bulb", bpy.data.lights.new("Bulb", "POINT"))
    source.collection.objects.link(bulb)
    bulb.location.z = 3
    glow = shed.active_material.node_tree
    glow.links.new(glow.nodes.new("ShaderNodeEmission").outputs[0], glow.get_output_node("CYCLES").inputs[0])
    for owner, group in ((bulb.data, "lamps"), (shed.active_material, "signs"), (source.world, "day")):
        owner.lightfarm_settings.group = group
    preferences.program = str(FOLDER / "talkative")
    Path(preferences.program).write_text(f'#!/bin/sh\necho Loading modules >&2\nexec "{PROGRAM}" "$@"\n')
    Path(preferences.program).chmod(0o755)
    source.name = "--level; $(1) \"é\""
    press("bake")
    assert sorted(info()["groups"]) == ["base", "day", "lamps", "signs"], info()["groups"]
    assert sorted(extension.runner.warnings) == sorted(info()["warnings"]), extension.runner.warnings
    assert any("'Door'" in warning for warning in extension.runner.warnings)
    settings.export_groups = True
    press("export")
    manifest = json.loads((FOLDER / "export/lightmaps.json").read_text())
    assert {"day", "lamps", "signs"} <= {each["name"] for each in manifest["groups"]}
    assert bpy.context.window.scene != source
    (FOLDER / "digest").write_text(info()["digest"])
    bpy.ops.wm.save_mainfile()
    assert bpy.context.window.scene == source and not bpy.data.libraries


def start_script(script):
    """Runs it as a bake. It has the path of its log as $0, and has started once it has made the file $0.ready."""
    def task():
        yield sys.modules[f"{MODULE}.runner"].Command("Baking", ["sh", "-c", script, log], log)

    log, ready = FOLDER / "script.log", FOLDER / "script.log.ready"
    extension.runner.start(task())
    wait(ready.exists)
    ready.unlink()
    extension.runner.step()


def survive_faults():
    runner, idle = extension.runner, 'touch "$0.ready"; while sleep 0.02; do :; done'
    start_script(f"""echo 'warning: no checkpoint'; echo '{{"fraction": 0.1, "te{{"fraction": 0.2}}'; {idle}""")
    assert runner.warnings == ["no checkpoint"]
    press("cancel")
    start_script(f'rm "$0"; {idle}')
    press("cancel")
    start_script(f"trap 'echo error: not saved; exit 1' TERM; {idle}")
    bpy.ops.lightfarm.cancel()
    wait()
    assert runner.failed and runner.message == "not saved", runner.message


def cancel_and_fail():
    survive_faults()
    opened = []
    webbrowser.open = opened.append
    settings.texels_per_unit, settings.samples, settings.target_error, settings.use_viewer = 8, 2**24, 0, True
    bpy.ops.lightfarm.bake()
    wait(lambda: opened and "Mrays/s" in extension.runner.message)
    assert build_opener(ProxyHandler({})).open(opened[0]).status == 200
    assert not bpy.ops.lightfarm.bake.poll()
    press("cancel")
    assert bpy.context.window.scene == source and bpy.ops.lightfarm.update.poll()

    source["lightfarm"] = {"sampels": 16}
    for program, cause in ((PROGRAM, "sampels"), ("/no/lightfarm", "/no/lightfarm")):
        preferences.program = program
        bpy.ops.lightfarm.bake()
        wait()
        assert extension.runner.failed and cause in extension.runner.message, extension.runner.message


def on_another_machine():
    """tests/remote/with-sshd.sh provides the host."""
    opened, runner, space = [], extension.runner, extension.tasks.Workspace(source)
    webbrowser.open = opened.append
    bpy.context.preferences.system.use_online_access = True
    program = FOLDER / "the farm's $(touch x) program"
    program.symlink_to(PROGRAM)
    preferences.program, preferences.host, preferences.host_program = "/no/lightfarm", "farm", str(program)
    preferences.host_folder = str(FOLDER / "it's; `touch x` é")
    with Path(os.environ["SSH_PIDS"]).with_name("ssh_config").open("a") as configuration:
        configuration.write("LocalForward 127.0.0.1:2222 127.0.0.1:2222\n")  # The port is taken, by sshd.

    settings.texels_per_unit, settings.samples, settings.target_error, settings.use_viewer = 24, 2**24, 0, True
    bpy.ops.lightfarm.bake()
    wait(lambda: "Mrays/s" in runner.message)
    for pid in Path(os.environ["SSH_PIDS"]).read_text().split():
        os.kill(int(pid), signal.SIGKILL)
    wait()
    assert runner.failed and "goes on" in runner.message, runner.message
    socket.gethostname = lambda: "laptop.on-another-network"
    bpy.ops.lightfarm.bake()
    wait(lambda: len(opened) == 2)
    first, second = (re.fullmatch(r"http://127.0.0.1:(\d+)/(\w+)/", address) for address in opened)
    assert first[2] == second[2], "the same bake must still be serving its viewer"
    assert build_opener(ProxyHandler({})).open(opened[1]).status == 200
    assert "sending 0 bytes" in (space.folder / "bake.log").read_text()
    press("cancel")
    assert len(list(Path(preferences.host_folder).glob("*/bake.h5"))) == 1 and not space.archive.exists()

    settings.samples, settings.use_viewer = 128, False
    press("bake")
    render_result("result.exr")
    press("export")
    assert (FOLDER / "export/lightmaps.json").exists() and (FOLDER / "export/scene.glb").exists()
    bpy.ops.lightfarm.view()
    wait(lambda: len(opened) == 3)
    assert build_opener(ProxyHandler({})).open(opened[2]).status == 200
    press("cancel")

    queue = {"sbatch": 'bash "$2"; echo 1', "squeue": "", "login": f'PATH="{FOLDER}:$PATH" exec "{PROGRAM}" "$@"'}
    for name, script in queue.items():
        (FOLDER / name).write_text(f"#!/bin/sh\n{script}\n")
        (FOLDER / name).chmod(0o755)
    preferences.host_program, preferences.use_queue = str(FOLDER / "login"), True
    preferences.host_flags = "--time 5m --set 'samples=4'"
    source.objects["Cube.001"].location.x += 1
    press("update")
    assert (info()["updates"], info()["samples"]) == (1, 4)
    assert "#SBATCH --time=5\n" in next(Path(preferences.host_folder).glob("*/bake.h5.sbatch")).read_text()

    for host, program, cause in (("farm", "nofarm", "not found"), ("ssh://127.0.0.1:1", PROGRAM, "refused")):
        preferences.host, preferences.host_program = host, program
        bpy.ops.lightfarm.export()
        wait()
        assert runner.failed and cause in runner.message, runner.message


if not bpy.app.binary_path:  # Blender is a Python module here.
    bpy.app.binary_path = shutil.which("blender")
bpy.ops.extensions.package_install_files(filepath=ZIP, repo="user_default", enable_on_install=True)
extension, preferences = sys.modules[MODULE], bpy.context.preferences.addons[MODULE].preferences
preferences.program, preferences.device = PROGRAM, "cpu"
source = bpy.context.scene
settings = source.lightfarm_settings
globals()[STORY]()
bpy.ops.preferences.addon_disable(module=MODULE)
assert not hasattr(source, "lightfarm_settings")
