"""The settings that the panels show.

Those that change the bake are kept as job keys, in a custom property `lightfarm` of their scene, object, lamp, material
or world. So `lightfarm bake level.blend` reads them without this extension.
"""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty

QUALITIES: dict[str, dict[str, Any]] = {
    "Draft": {"samples": 64, "lightmap_size": 1024},
    "Normal": {},
    "High": {"samples": 4096, "target_error": 0.005, "max_pages": 4},
}
QUALITY_KEYS = {key for keys in QUALITIES.values() for key in keys}
ENGINES = {"three": "three.js", "godot": "Godot", "babylon": "Babylon.js", "bevy": "Bevy", "unity": "Unity"}
RELATIVE_PATH = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()


def keys_of(owner: Any) -> dict[str, Any]:
    stored = owner.get("lightfarm")
    return stored.to_dict() if hasattr(stored, "to_dict") else {}


def store_keys(owner: Any, keys: dict[str, Any]) -> None:
    if keys:
        owner["lightfarm"] = keys
    else:
        owner.pop("lightfarm", None)


def job_key(kind: Any, key: str, default: Any, name: str, description: str, **limits: Any) -> Any:
    """A property that stands for a job key. At its default, the key is left out."""

    def read(self: Any) -> Any:
        return type(default)(keys_of(self.id_data).get(key, default))

    def write(self: Any, value: Any) -> None:
        value = float(f"{value:.6g}") if isinstance(value, float) else value  # Blender's floats have single precision.
        others = {other: each for other, each in keys_of(self.id_data).items() if other != key}
        store_keys(self.id_data, others if value == default else others | {key: value})

    return kind(name=name, description=description, default=default, get=read, set=write, options=set(), **limits)


def read_quality(self: Any) -> int:
    chosen = {key: value for key, value in keys_of(self.id_data).items() if key in QUALITY_KEYS}
    return [*QUALITIES.values(), chosen].index(chosen)


def write_quality(self: Any, index: int) -> None:
    if index < len(QUALITIES):
        others = {key: value for key, value in keys_of(self.id_data).items() if key not in QUALITY_KEYS}
        store_keys(self.id_data, others | list(QUALITIES.values())[index])


def group_key() -> Any:
    return job_key(StringProperty, "group", "", "Light Group", "Lights of one group can be switched after the bake")


def property_group(name: str, **properties: Any) -> type:
    """Blender takes properties from annotations, which a type checker would read as types."""
    return type(name, (bpy.types.PropertyGroup,), {"__annotations__": properties})


SceneSettings = property_group(
    "LightfarmScene",
    quality=EnumProperty(
        name="Quality",
        items=[(name.upper(), name, "") for name in [*QUALITIES, "Custom"]],
        get=read_quality,
        set=write_quality,
    ),
    samples=job_key(IntProperty, "samples", 1024, "Samples", "The most paths for a texel", min=1, max=2**24),
    target_error=job_key(
        FloatProperty, "target_error", 0.01, "Noise Threshold", "A texel stops at this error", min=0, max=1, precision=3
    ),
    lightmap_size=job_key(IntProperty, "lightmap_size", 2048, "Page Size", "In texels", min=16, max=16384),
    max_pages=job_key(IntProperty, "max_pages", 1, "Pages", "How many pages the charts fill", min=1, max=4096),
    texels_per_unit=job_key(FloatProperty, "texels_per_unit", 0.0, "Texels a Metre", "0 fills the pages", min=0),
    use_viewer=BoolProperty(name="Live Viewer", description="Show the bake in a browser while it runs"),
    engine=EnumProperty(name="Engine", items=[(target, name, "") for target, name in ENGINES.items()]),
    export_folder=StringProperty(name="Folder", subtype="DIR_PATH", default="//export", options=RELATIVE_PATH),
    export_groups=BoolProperty(name="Light Groups", description="Let the game switch and dim the groups"),
)
ObjectSettings = property_group(
    "LightfarmObject",
    bake=job_key(BoolProperty, "bake", True, "Include in Bake", "If not, it is still exported, and lit by probes"),
    lightmap=job_key(BoolProperty, "lightmap", True, "Lightmap", "Without one, it is lit by probes"),
    cast=job_key(BoolProperty, "cast", True, "Block and Bounce Light", "Switch this off for decals"),
    texel_scale=job_key(FloatProperty, "texel_scale", 1.0, "Texel Scale", "A factor on the density", min=0.001),
    priority=job_key(IntProperty, "priority", 0, "Priority", "Higher is baked first"),
)
SourceSettings = property_group(
    "LightfarmSource",
    group=group_key(),
    bounce_scale=job_key(FloatProperty, "bounce_scale", 1.0, "Bounce Scale", "A factor on bounces", min=0, max=100),
)
WorldSettings = property_group("LightfarmWorld", group=group_key())


class Preferences(bpy.types.AddonPreferences):
    bl_idname = __package__
    __annotations__ = {
        "program": StringProperty(name="Program", subtype="FILE_PATH", default="lightfarm"),
        "device": EnumProperty(name="Device", items=[("auto", "Auto", ""), ("cpu", "CPU", ""), ("gpu", "GPU", "")]),
        "host": StringProperty(name="Host", description="A machine to bake on, as ssh names it. Empty for this one"),
        "host_program": StringProperty(name="Program", description="Its path on the host", default="lightfarm"),
        "host_folder": StringProperty(name="Folder", description="For bakes on the host", default="~/lightfarm-bakes"),
        "use_queue": BoolProperty(name="Submit to Its Queue", description="Run the bake through Slurm or PBS"),
        "host_flags": StringProperty(name="Flags", description="For `bake` or `submit`, such as --nodes 4 --gpus 8"),
    }

    def draw(self, _context: Any) -> None:
        on_host = ["host_program", "host_folder", "use_queue", "host_flags"]
        for name in ["device", "host", *(on_host if self.host.strip() else ["program"])]:
            self.layout.prop(self, name)


def preferences() -> Any:
    return bpy.context.preferences.addons[__package__].preferences


CLASSES = [SceneSettings, ObjectSettings, SourceSettings, WorldSettings, Preferences]
OWNERS = {
    bpy.types.Scene: SceneSettings,
    bpy.types.Object: ObjectSettings,
    bpy.types.Light: SourceSettings,
    bpy.types.Material: SourceSettings,
    bpy.types.World: WorldSettings,
}
