"""Reads custom properties as JSON, and writes names as the job's patterns."""

import json
from typing import Any

import bpy

Keys = dict[str, Any]


def plain_value(value: Any) -> Any:
    if isinstance(value, bpy.types.ID):
        return {"name": value.name, "type": type(value).__name__}
    return (
        value.to_dict() if hasattr(value, "to_dict") else value.to_list() if hasattr(value, "to_list") else str(value)
    )


def extras_of(item: Any) -> dict[str, Any]:
    """Custom properties, without those of Cycles and of add-ons."""
    own = {key: value for key, value in item.items() if key not in item.bl_rna.properties and key != "_RNA_UI"}
    return json.loads(json.dumps(own, default=plain_value), parse_constant=lambda _: None)


def own_keys(owner: Any) -> dict[str, Any]:
    """The job keys in the property `lightfarm` of a scene, lamp, material or world."""
    keys = extras_of(owner).get("lightfarm", {}) if owner else {}
    if not isinstance(keys, dict):
        raise SystemExit(f"Lightfarm: the custom property 'lightfarm' of '{owner.name}' must be a group of job keys")
    return keys


def pattern_of(name: str) -> str:
    return "".join(f"[{c}]" if c in "*?[" else c for c in name)
