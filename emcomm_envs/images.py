"""Users' pictures, whatever their mode."""

from pathlib import Path

from PIL import Image, ImageOps


def on_white(image: Image.Image) -> Image.Image:
    """As 8-bit RGBA, with white behind anything transparent."""
    if image.mode.startswith("I"):  # Pillow's conversion clips 16-bit grey instead of scaling it
        image = image.point(lambda value: value / 257)
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))


def read_picture(path: Path) -> Image.Image:
    """As RGB, the right way up."""
    try:
        with Image.open(path) as image:
            return on_white(ImageOps.exif_transpose(image)).convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path} cannot be read as an image: {error}") from None
