"""A photo or a scan of a document. A TIFF may have many pages."""

import io
from collections.abc import Iterator

import pi_heif
from PIL import Image, ImageOps

from knowledge.parsing import ocr
from knowledge.parsing.blocks import Block, ParseContext, Unreadable

FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "HEIF", "AVIF")
# Among other files, a smaller one is an icon or a logo.
SMALLEST_AMONG_OTHERS = 400

pi_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # The limit on memory does that job, and phones take 200 megapixels.


def read_photo(data: bytes, reading: ParseContext) -> Iterator[Block]:
    image = Image.open(io.BytesIO(data), formats=FORMATS)
    if not ocr.is_installed() or (reading.path and max(image.size) < SMALLEST_AMONG_OTHERS):
        raise Unreadable("no_ocr")
    count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
    ocr.reserve(reading, count)
    reading.found.pages = count
    for number in range(1, count + 1):
        if count > 1:
            image.seek(number - 1)
        strips = list(_strips(_upright(image.copy() if count > 1 else image)))
        ocr.reserve(reading, len(strips) - 1)
        if lines := [line for strip in strips for line in ocr.recognise(strip)]:
            yield Block("\n".join(lines) + "\n\n", page=number if count > 1 else None)
        reading.report_progress(number / count)


def _upright(image: Image.Image) -> Image.Image:
    image.draft("RGB", (ocr.LONGEST_SIDE, ocr.LONGEST_SIDE))
    return ImageOps.exif_transpose(image)


def _strips(image: Image.Image) -> Iterator[Image.Image]:
    """A long screenshot is cut between its lines. Shrunk whole, it would be too small to read."""
    top, tallest = 0, max(image.width * 5 // 2, ocr.LONGEST_SIDE)
    while top < image.height:
        bottom = image.height
        if bottom - top > tallest:
            rows = range(top + tallest * 3 // 4, top + tallest * 3 // 4 + 100)
            bottom = min(rows, key=lambda row: len(set(image.crop((0, row, image.width, row + 1)).tobytes())))
        strip = image.crop((0, top, image.width, bottom)).convert("RGBA")
        strip.thumbnail((ocr.LONGEST_SIDE, ocr.LONGEST_SIDE))
        yield Image.alpha_composite(Image.new("RGBA", strip.size, "white"), strip).convert("RGB")
        top = bottom
