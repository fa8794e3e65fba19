"""Collects what cannot be carried over from Blender, as the job's `warnings`."""

MOST_NAMES = 8


class Report:
    def __init__(self) -> None:
        self.names_by_problem: dict[str, set[str]] = {}

    def add(self, problem: str, name: str) -> None:
        self.names_by_problem.setdefault(problem, set()).add(name)

    def lines(self) -> list[str]:
        return [f"{problem}: {listed(sorted(names))}" for problem, names in sorted(self.names_by_problem.items())]


def listed(names: list[str]) -> str:
    shown = ", ".join(f"'{name}'" for name in names[:MOST_NAMES])
    return shown + (f" and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else "")
