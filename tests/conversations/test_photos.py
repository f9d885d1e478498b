import base64
import io
from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from PIL import ExifTags, Image

from conversations.models import Attachment
from providers import discovery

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


def test_a_photo_that_an_earlier_version_stored_as_it_came_reaches_no_model_with_its_location(alice, provider):
    discovery.reported.clear()  # Its server has not said, so it is assumed to see.
    photo = sideways("JPEG", (128, 64))
    stored = alice.post("/api/attachments/", files={"file": ("photo", photo)})["id"]
    Attachment.objects.get().file.save(f"{stored}.jpeg", ContentFile(photo))
    alice.ask("chat", "Where is this?", attachments=[stored])
    sent = base64.b64decode(provider.requests[0]["messages"][-1]["content"][1]["image_url"]["url"].partition(",")[2])
    assert b"Porto" not in sent and Image.open(io.BytesIO(sent)).size == (64, 128)
