"""What Word and PowerPoint both draw: text in shapes, charts and SmartArt."""

from collections.abc import Iterator

from knowledge.parsing import marks
from knowledge.parsing.blocks import Block, paragraph
from knowledge.parsing.number_formats import shown
from knowledge.parsing.package import Element, Link, Package, attribute, child, name_of
from knowledge.parsing.tables import table_blocks


def line_of(paragraph: Element) -> str:
    pieces = []
    for run in paragraph.iter("{*}t", "{*}br"):
        text, look = "\n" if name_of(run) == "br" else run.text or "", child(run.getparent(), "rPr")
        if look is not None and look.get("strike", "noStrike") != "noStrike":
            text = marks.struck(text)
        pieces.append(marks.raised(text) if look is not None and look.get("baseline", "0") > "0" else text)
    return "".join(pieces)


def text_of(shape: Element | None) -> str:
    return "" if shape is None else "\n".join(filter(str.strip, map(line_of, shape.iter("{*}p"))))


def graphic_blocks(graphic: Element, package: Package, links: dict[str, Link]) -> Iterator[Block]:
    """Those whose content is in a part of its own."""
    if link := links.get(attribute(child(graphic, "relIds"), "dm")):
        yield paragraph(text_of(package.xml(link.path)))
    if link := links.get(attribute(child(graphic, "chart"), "id")):
        chart = package.xml(link.path)
        yield from (paragraph(text_of(title)) for title in chart.iter("{*}title"))
        yield from table_blocks(dict(enumerate(_figures(chart))))


def _figures(chart: Element) -> Iterator[list[str]]:
    """The categories, then a row for each series."""
    previous = None
    for series in chart.iter("{*}ser"):
        if (categories := _points(series, "cat") or _points(series, "xVal")) != previous:
            yield ["", *categories]
        name = " ".join(value.text or "" for value in series.iterfind("{*}tx//{*}v"))
        yield [name, *(_points(series, "val") or _points(series, "yVal"))]
        previous = categories


def _points(series: Element, axis: str) -> list[str]:
    code = series.findtext(f"{{*}}{axis}//{{*}}formatCode")
    points: dict[int, str] = {}
    for point in series.iterfind(f"{{*}}{axis}//{{*}}pt"):
        index, value = int(point.get("idx")), point.findtext("{*}v") or ""
        try:
            value = shown(float(value), code) if code else value
        except ValueError:  # Such as #N/A.
            value = value.strip()
        points[index] = f"{value} {points[index]}" if index in points else value
    return [points.get(index, "") for index in range(max(points, default=-1) + 1)]
