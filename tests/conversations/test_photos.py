import io
from pathlib import Path

import pytest
from PIL import ExifTags, Image

pytestmark = pytest.mark.once


def sideways(kind, size):
    """Red on top once it is upright, and taken in Porto. The HEIC file is the same picture."""
    if kind == "HEIC":
        return Path(__file__).with_name("sideways.heic").read_bytes()
    image, exif = Image.new("RGB", size, "blue"), Image.Exif()
    image.paste("red", (0, 0, size[0] // 2, size[1]))
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "Porto"
    image.save(saved := io.BytesIO(), kind, exif=exif, xmp=b"<place>Porto</place>", comment="Porto")
    return saved.getvalue() + bytes(22 * 2**20 * (size[0] == 8000))


@pytest.mark.parametrize(
    ("kind", "size", "stored"),
    [*((kind, (128, 64), (64, 128)) for kind in ("JPEG", "PNG", "WEBP", "HEIC")), ("JPEG", (8000, 6000), (1536, 2048))],
)
def test_a_phones_photo_is_stored_upright_and_without_its_location(alice, kind, size, stored):
    photo = sideways(kind, size)
    assert b"Porto" in photo
    url = alice.post("/api/attachments/", expect=201, files={"file": ("photo", photo)})["url"]
    data = alice.request("GET", url, expect=200).content
    image = Image.open(io.BytesIO(data))
    assert (image.format, image.size) == (kind.replace("HEIC", "JPEG"), stored)
    assert image.getpixel((stored[0] - 9, 9))[0] > 200
    assert b"Porto" not in data
