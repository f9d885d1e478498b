"""The figures as a Markdown table, which reads as well in a terminal."""

from benchmarks.compare.rows import COMPARED, FLOOR, OURS, OWN, PEER, Figures, Row
from benchmarks.harness.tables import markdown, number


def render(figures: Figures) -> str:
    lines = [["Work", OURS, PEER, FLOOR, "Ratio", "Target", "Met"]]
    for row in COMPARED:
        cells, ratio = _cells(row, figures), row.ratio(figures)
        verdict = _verdict(ratio >= row.target) if ratio and row.target else ""
        if any(cells):
            target = f"{row.target:g}×" if row.target else ""
            lines.append([row.label, *cells, f"{number(ratio)}×" if ratio else "", target, verdict])
    for row in OWN:
        if (value := figures.get(OURS, {}).get(row.key)) is not None:
            target = f"{'≥' if row.more_is_better else '≤'} {row.target:g} {row.unit}".strip()
            lines.append([row.label, *_cells(row, figures), "", target, _verdict(row.meets(value))])
    return markdown(lines)


def _cells(row: Row, figures: Figures) -> list[str]:
    values = (figures.get(name, {}).get(row.key) for name in (OURS, PEER, FLOOR))
    return ["" if value is None else f"{number(value)} {row.unit}".strip() for value in values]


def _verdict(met: bool) -> str:
    return "yes" if met else "NO"
