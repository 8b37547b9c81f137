"""Users' pictures, whatever their mode."""

from PIL import Image


def on_white(image: Image.Image) -> Image.Image:
    """As 8-bit RGBA, with white behind anything transparent."""
    if image.mode.startswith("I"):  # Pillow's conversion clips 16-bit grey instead of scaling it
        image = image.point(lambda value: value / 257)
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
