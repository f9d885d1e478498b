"""The lines of text in a picture of a page, in Chinese or English."""

import os
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from statistics import median
from typing import TYPE_CHECKING, Any

from knowledge.parsing.blocks import ParseContext, Unreadable
from knowledge.parsing.confinement import allow_ocr_page

if TYPE_CHECKING:
    from PIL.Image import Image

LONGEST_SIDE = 2000
# How sure the recogniser must be: of a line to keep it, and of a page to believe that it is upright.
LEGIBLE, UPRIGHT = 0.5, 0.85
FEWEST_COLUMN_LINES = 5
WHITE, MARGIN = 230, 40


@dataclass
class _Box:
    text: str
    score: float
    left: float
    right: float
    middle: float
    height: float


def is_installed() -> bool:
    return find_spec("rapidocr") is not None


def reserve(reading: ParseContext, pages: int) -> None:
    reading.ocr_pages -= pages
    if reading.ocr_pages < 0:
        raise Unreadable("long_scan")


def recognise(page: "Image") -> list[str]:
    allow_ocr_page()
    page = _without_margins(page)
    # Pages are scanned and photographed every way up.
    attempts, angles = [], [0, 180]
    for angle in angles:
        boxes = _boxes(page.rotate(angle, expand=True))
        legible = [box for box in boxes if box.score >= LEGIBLE]
        level = [box for box in boxes if box.right - box.left >= box.height * 0.7]
        attempts.append((sum(box.score**4 * len(box.text) for box in level), legible))
        if not angle and len(level) < len(boxes) / 2:
            angles[1:] = 90, 270
        elif sum(box.score for box in boxes) >= UPRIGHT * len(boxes):
            break
    boxes = max(attempts, key=lambda attempt: attempt[0])[1]
    return [line for column in _columns(boxes) for line in _lines(column)]


def _without_margins(page: "Image") -> "Image":
    """The detector overlooks a few words on a page that is otherwise white."""
    left, top, right, bottom = page.convert("L").point(lambda shade: shade < WHITE).getbbox() or (0, 0, 1, 1)
    return page.crop(
        (
            max(left - MARGIN, 0),
            max(top - MARGIN, 0),
            min(right + MARGIN, page.width),
            min(bottom + MARGIN, page.height),
        )
    )


@cache
def _engine() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import cv2
    import onnxruntime
    from rapidocr import RapidOCR

    onnxruntime.disable_telemetry_events()
    cv2.setNumThreads(1)
    threads = {f"EngineConfig.onnxruntime.{kind}_op_num_threads": 1 for kind in ("intra", "inter")}
    # Finding lines in a smaller copy, and reading them one at a time, saves a third of the time and the memory.
    lean = {"Det.limit_type": "max", "Det.limit_side_len": 1440, "Rec.rec_batch_num": 1}
    return RapidOCR(
        params={"Global.log_level": "critical", "Global.use_cls": False, "Global.text_score": 0, "Det.box_thresh": 0.3}
        | threads
        | lean
    )


def _boxes(page: "Image") -> list[_Box]:
    found = _engine()(page)
    if not getattr(found, "txts", None):
        return []
    corners = found.boxes.tolist()
    # The lines of a photo slope.
    slope = median((right[1] - left[1]) / max(right[0] - left[0], 1) for left, right, *_lower in corners)
    return [
        _Box(text, score, a[0], c[0], (a[1] + c[1] - slope * (a[0] + c[0])) / 2, d[1] - a[1])
        for (a, _b, c, d), text, score in zip(corners, found.txts, found.scores, strict=True)
    ]


def _columns(boxes: list[_Box]) -> list[list[_Box]]:
    """Prose in two columns is read down each in turn. A table, whose cells are short, is read across."""
    if not boxes:
        return []
    left, right = min(box.left for box in boxes), max(box.right for box in boxes)
    centre, wide = (left + right) / 2, [box for box in boxes if box.right - box.left > (right - left) * 0.4]
    if min(sum(box.right < centre for box in wide), sum(box.left > centre for box in wide)) < FEWEST_COLUMN_LINES:
        return [boxes]
    columns: list[list[_Box]] = [[], []]
    for box in sorted(boxes, key=lambda box: box.middle):
        if box.left < centre < box.right:
            columns += [[box], [], []]
        else:
            columns[-1 if box.left >= centre else -2].append(box)
    return columns


def _lines(boxes: list[_Box]) -> list[str]:
    rows: list[list[_Box]] = []
    for box in sorted(boxes, key=lambda box: box.middle):
        if not rows or box.middle - rows[-1][0].middle > min(box.height, rows[-1][0].height) / 2:
            rows.append([])
        rows[-1].append(box)
    return [" ".join(box.text for box in sorted(row, key=lambda box: box.left)) for row in rows]
