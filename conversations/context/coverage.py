"""How much of each file, pin and pasted text a prompt holds."""

from collections import Counter
from collections.abc import Sequence
from math import floor

from conversations.context.material import File
from conversations.context.plan import Plan
from conversations.context.sources import Found
from conversations.models import Role
from providers.types import Json


def coverage_of(plan: Plan, files: Sequence[File], found: Sequence[Found]) -> list[Json]:
    """Without titles, since it is stored with the reply and must not outlive their text."""
    material, parts = plan.material, Counter[tuple[bool, int]]()
    for each in found:
        if each.covers:
            parts[each.section == "excerpts", each.covers[0]] += each.covers[1]  # type: ignore[assignment]
    whole_files = {file.id for file in material.whole_files}
    covered = [
        {"kind": "file", "id": file.id, "share": 1.0 if file.id in whole_files else _share(parts[False, file.id])}
        for file in files
        if not file.in_collection
    ]
    asked = [entry for entry in plan.current if entry.is_material]
    for entry in sorted([*material.whole.values(), *material.long.values(), *asked], key=lambda entry: entry.seq_id):
        if entry.pinned or entry.role == Role.USER:
            share = _share(parts[True, entry.id]) if entry.id in material.long else 1.0
            kind = "pin" if entry.pinned else "pasted"
            covered.append({"kind": kind, "id": entry.id, "seq_id": entry.seq_id, "share": share})
    return covered


def grown(coverage: list[Json], files: Sequence[File], sources: Sequence[Json]) -> list[Json]:
    """With the passages that a reply's tools have read since."""
    numbers = {each["number"] for each in sources if "number" in each}
    read = {file.id: len(numbers.intersection(file.numbers)) / len(file.numbers) for file in files if file.numbers}
    return [
        each | {"share": max(each["share"], _share(read.get(each["id"], 0)))} if each["kind"] == "file" else each
        for each in coverage
    ]


def _share(share: float) -> float:
    """Rounded down, so that only the whole is 1."""
    return min(1.0, floor(share * 10_000 + 1e-6) / 10_000)
