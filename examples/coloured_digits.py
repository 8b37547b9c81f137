"""Write scikit-learn's handwritten digits in four colours, with a table: `file,digit,colour`."""

from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

COLOURS = {"red": (1, 0, 0), "green": (0, 1, 0), "blue": (0, 0, 1), "yellow": (1, 1, 0)}

digits, lines, random = load_digits(), ["file,digit,colour"], np.random.default_rng(0)
Path("coloured").mkdir(exist_ok=True)
for i, (ink, digit) in enumerate(zip(digits.images, digits.target, strict=True)):
    colour = random.choice(list(COLOURS))
    Image.fromarray((ink[..., None] * COLOURS[colour] * 15).astype(np.uint8)).save(
        f"coloured/{i}.png"
    )
    lines.append(f"coloured/{i}.png,{digit},{colour}")
Path("coloured.csv").write_text("\n".join(lines) + "\n")
