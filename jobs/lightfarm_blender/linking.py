"""Turns ray visibility, light linking and shadow linking into the keys `shadow`, `receivers` and `blockers`."""

from collections.abc import Iterator
from typing import Any

from .custom import Keys, pattern_of
from .materials import used_outputs
from .report import Report
from .snapshot import Placed
from .textures import may_emit

COLLECTIONS = {"receivers": "receiver_collection", "blockers": "blocker_collection"}
DEFAULT_RULE: Keys = {"cast": True, "shadow": True, "receivers": {"only": "*"}, "blockers": {"only": "*"}}


def collection_of(item: Any, key: str) -> Any:
    """Blender has had linking since 4.0."""
    return getattr(getattr(item, "light_linking", None), COLLECTIONS[key], None)


def members_of(collection: Any) -> dict[Any, bool]:
    """Whether each object is included or excluded. The top level decides for all that is nested in it, and an object's
    own entry wins."""
    members = {}
    for child, entry in zip(collection.children, collection.collection_children):
        members |= dict.fromkeys(child.all_objects, entry.light_linking.link_state == "INCLUDE")
    for item, entry in zip(collection.objects, collection.collection_objects):
        members[item] = entry.light_linking.link_state == "INCLUDE"
    return members


def ancestors_of(placed: Placed) -> Iterator[Any]:
    item = placed.instancer or placed.original.parent
    while item:
        yield item
        item = item.parent


def glows(placed: Placed) -> bool:
    materials = placed.mesh.materials if placed.mesh else [slot.material for slot in placed.original.material_slots]
    return any(may_emit(output.node) for each in materials if each for output in used_outputs(each))


class Linker:
    """Cycles links an instance as the object that places it if that one is in any collection of the kind, and otherwise
    as its original. Instances of one original may thus differ, so this renames those that go by their instancer."""

    def __init__(self, scene: list[Placed], report: Report) -> None:
        self.surfaces = [placed for placed in scene if placed.mesh or (placed.moves and not placed.lamp)]
        self.selections: dict[tuple[str, Any], Keys] = {}
        self.linked = {
            key: {item for each in {collection_of(p.original, key) for p in scene} if each for item in members_of(each)}
            for key in COLLECTIONS
        }
        for placed in self.surfaces:
            if placed.instancer != placed.original and any(placed.instancer in each for each in self.linked.values()):
                if placed.moves:
                    report.add("instances that move are linked as their originals are", placed.instancer.name)
                else:
                    placed.name = f"{placed.original.name} ({placed.instancer.name})"

    def linked_as(self, placed: Placed, key: str) -> Any:
        return placed.instancer if placed.instancer in self.linked[key] and not placed.moves else placed.original

    def selection(self, key: str, collection: Any) -> Keys:
        """A collection that includes nothing selects all that it does not exclude. A pattern of the job takes a node's
        children too, which Blender does not, so those are named as well."""
        members = members_of(collection)
        rest = not any(members.values())
        odd = {each.name for each in self.surfaces if members.get(self.linked_as(each, key), rest) != rest}
        children = {each.name for each in self.surfaces if any(item.name in odd for item in ancestors_of(each))} - odd
        only, without = (["*"] if children else None, odd) if rest else ([*map(pattern_of, sorted(odd))], children)
        return ({} if only is None else {"only": only}) | {"except": [*map(pattern_of, sorted(without))]}

    def keys_of_light(self, placed: Placed) -> Keys:
        """For a lamp, or for an object's emission."""
        collections = {key: each for key in COLLECTIONS if (each := collection_of(placed.original, key))}
        for pair in collections.items() - self.selections.keys():
            self.selections[pair] = self.selection(*pair)
        return {key: self.selections[key, each] for key, each in collections.items()}

    def rule(self, placed: Placed) -> Keys:
        """All the keys that matter to an object. Without Diffuse visibility, its emission lights nothing."""
        shadow, diffuse = placed.is_visible("shadow"), placed.is_visible("diffuse")
        rule = {"cast": shadow or diffuse} | ({"shadow": shadow} if shadow or diffuse else {})
        if not glows(placed):
            return rule
        links = {key: DEFAULT_RULE[key] for key in COLLECTIONS} | self.keys_of_light(placed)
        return rule | links | ({} if diffuse else {"receivers": {"only": []}})

    def rules(self) -> dict[Placed, Keys]:
        """Instances of one mesh by one object have the same rule, and may be very many."""
        alike = {(placed.original, placed.instancer, placed.mesh): placed for placed in self.surfaces}
        rules = {key: self.rule(placed) for key, placed in alike.items()}
        return {placed: rules[placed.original, placed.instancer, placed.mesh] for placed in self.surfaces}


def write_rules(tree: Keys, rules: dict[int, Keys]) -> None:
    """`rules` go by the index of a glTF node. A node inherits its parent's keys, so it gets those that differ. The
    user's own keys win."""
    stack = [(index, DEFAULT_RULE) for index in tree["scenes"][tree.get("scene", 0)]["nodes"]]
    while stack:
        index, inherited = stack.pop()
        node = tree["nodes"][index]
        changed = {key: value for key, value in rules.get(index, {}).items() if value != inherited[key]}
        if changed and isinstance(own := node.setdefault("extras", {}).get("lightfarm", {}), dict):
            node["extras"]["lightfarm"] = changed | own
        stack += [(child, inherited | changed) for child in node.get("children", [])]
