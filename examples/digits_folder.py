"""Writes scikit-learn's digits as `digits/CLASS/N.png`, to try `emcomm embed` on real pictures."""

from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

digits = load_digits()
for number, (pixels, label) in enumerate(zip(digits.images, digits.target, strict=True)):
    folder = Path("digits", str(label))
    folder.mkdir(parents=True, exist_ok=True)
    Image.fromarray((255 - pixels * 255 / 16).astype(np.uint8)).save(folder / f"{number}.png")
