"""An uploaded image as models take it: upright, no larger than they look at, and without its camera's notes."""

import io

from django.utils.translation import gettext as _

from runtime.errors import Refusal

MOST_PIXELS = 64_000_000
# Models scale larger images down anyway, and each turn would send them again.
LONGEST_SIDE = 2048
READ = ("PNG", "JPEG", "WEBP", "GIF", "HEIF", "AVIF")
# Any other is saved as a JPEG.
KEPT = ("PNG", "JPEG", "WEBP", "GIF")
# In the name of a file that was normalised when it was stored. Earlier versions stored small photos as they came.
MARK = "-plain"
# What says how to draw it. Anything else that a file tells, such as EXIF or XMP, may hold a location.
DRAWING = {
    *("icc_profile", "transparency", "background", "gamma", "srgb", "chromaticity", "dpi", "aspect", "interlace"),
    *("jfif", "jfif_version", "jfif_unit", "jfif_density", "progressive", "progression", "adobe", "adobe_transform"),
    *("version", "duration", "loop", "timestamp", "extension"),
}


def normalised(data: bytes) -> tuple[bytes, str]:
    """With its type, such as "png"."""
    import pi_heif
    from PIL import Image, ImageOps

    pi_heif.register_heif_opener()
    too_many_pixels = Refusal("too_large", _("An image can have up to 64 megapixels."), 413)
    try:
        with Image.open(io.BytesIO(data), formats=READ) as image:
            kind = str(image.format if image.format in KEPT else "JPEG")
            if image.width * image.height > MOST_PIXELS:
                raise too_many_pixels
            fits = max(image.size) <= LONGEST_SIDE
            image.draft(None, (LONGEST_SIDE, LONGEST_SIDE))
            image.load()
            if fits and image.format == kind and image.info.keys() <= DRAWING:
                return data, kind.lower()
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            upright = ImageOps.exif_transpose(image)
            upright.info = {name: value for name, value in upright.info.items() if name in DRAWING}
            plain = upright.convert("RGB") if kind == "JPEG" and upright.mode not in ("L", "CMYK") else upright
            plain.save(saved := io.BytesIO(), kind, quality=88)
            return saved.getvalue(), kind.lower()
    except Image.DecompressionBombError:
        raise too_many_pixels from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError):
        message = _("This file is damaged, or is not a PNG, JPEG, HEIC, AVIF, WebP or GIF image.")
        raise Refusal("not_an_image", message) from None
