"""Picture files, as grey levels and opacity."""

import io
from pathlib import Path

import numpy as np

from thali.pipeline.errors import InputError
from thali.pipeline.study.tables.files import read_bytes, reading

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff")
MAX_IMAGE_PIXELS = 2048 * 2048
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF")


def read_picture(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Lightness and opacity, each from 0 to 1, the way up that a viewer shows them."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    with reading(path, "an image"):
        try:
            opened = Image.open(io.BytesIO(read_bytes(path)), formats=_FORMATS)
        except UnidentifiedImageError:
            raise InputError(f"{path}: not a PNG, JPEG, BMP, GIF or TIFF image") from None
        require_image_size(path, opened.height, opened.width)
        # A camera's JPEG may carry a preview as a second frame.
        if opened.format != "MPO" and (frames := getattr(opened, "n_frames", 1)) > 1:
            raise InputError(f"{path}: has {frames} frames; save each stimulus as a file of its own")
        image = ImageOps.exif_transpose(opened)
        assert image is not None
        if image.mode.startswith(("I", "F")):  # converting these would clip them at 255
            lightness = np.asarray(image, np.float32) / (1 if image.mode == "F" else 65535)
            if not ((lightness >= 0) & (lightness <= 1)).all():
                raise InputError(f"{path}: its grey levels are NaN or out of range; save it with 8 or 16 bits")
            return lightness, np.ones_like(lightness)
        pixels = np.asarray(image.convert("RGBA").convert("LA"), np.float32) / 255
    return pixels[..., 0], pixels[..., 1]


def require_image_size(path: Path, height: int, width: int) -> None:
    if height * width > MAX_IMAGE_PIXELS:
        raise InputError(
            f"{path}: an image of {height:,} × {width:,} pixels is past the limit of {MAX_IMAGE_PIXELS:,} pixels"
        )
