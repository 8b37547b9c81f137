"""Fifty silhouettes, drawn from a few strokes each on a 100×100 canvas.

Strokes are separated by `;`. `P` is a polygon, `E` an ellipse and `R` a rectangle (by their
corners), and `L` a line (its width, then its points). Lower case draws in white. `M` copies the
left half onto the right.
"""

import functools

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from emcomm_envs.worlds.grid.pictures import CELL

SILHOUETTES = {
    "anchor": "E 39 4 61 26; e 45 10 55 20; R 46 24 54 90; R 28 32 50 39;"
    "L 8 16 64 24 80 38 88 50 91; P 6 72 12 50 30 66; M",
    "apple": "E 12 28 62 92; M; L 5 50 34 46 10; P 52 24 60 8 80 6 72 22",
    "arrow": "P 6 38 54 38 54 14 95 50 54 86 54 62 6 62",
    "bell": "E 26 14 74 62; P 26 38 22 66 8 80 50 80 50 38; E 41 76 59 94; E 44 5 56 18; M",
    "bicycle": "E 3 46 43 86; e 9 52 37 80; M; L 5 23 66 38 38 68 38 48 66 23 66;"
    "L 5 77 66 64 22 76 20; L 5 48 66 35 28; L 6 27 27 44 27",
    "bone": "L 16 24 76 76 24; E 5 60 29 84; E 16 71 40 95; E 60 5 84 29; E 71 16 95 40",
    "bottle": "R 42 4 58 30; P 42 26 30 44 30 95 50 95 50 26; M; r 36 56 64 76",
    "butterfly": "E 5 14 46 56; E 14 52 46 88; L 8 50 30 50 80; L 3 50 30 40 8; e 17 26 31 40; M",
    "cactus": "L 18 50 13 50 88; L 12 22 30 22 56 46 58; L 12 78 20 78 44 54 46; R 28 88 72 96",
    "car": "P 4 70 4 50 22 46 34 26 68 26 80 46 96 52 96 70; E 14 60 36 82; E 64 60 86 82;"
    "p 31 46 38 33 48 33 48 46; p 54 46 54 33 65 33 72 46",
    "castle": "R 8 26 32 92; R 8 12 16 26; R 24 12 32 26; R 32 48 50 92; R 44 38 50 48;"
    "e 39 62 61 84; r 39 73 50 93; M",
    "cat": "E 24 42 70 95; E 24 16 60 50; P 25 30 24 4 41 19; P 59 30 60 4 43 19;"
    "L 7 62 89 82 84 88 66 82 48",
    "chair": "R 24 5 34 95; R 24 50 78 62; R 68 56 78 95; R 30 76 72 81",
    "cloud": "E 4 44 38 78; E 22 22 64 66; E 52 32 82 64; E 64 46 96 78; R 20 56 80 78",
    "cross": "R 37 6 63 94; R 6 37 94 63",
    "crown": "P 16 84 7 28 31 54 50 18 50 84; E 2 20 14 32; E 43 9 57 23; r 10 70 50 74; M",
    "cup": "E 58 32 94 68; e 67 41 85 59; P 12 22 70 22 64 78 18 78; R 6 82 80 89",
    "diamond": "P 50 92 5 38 26 12 50 12; l 3 4 38 50 38; l 3 40 12 32 38 48 88; M",
    "dog": "R 24 42 72 66; R 24 60 34 90; R 62 60 72 90; P 60 46 64 20 68 8 76 20 84 22 96 30 "
    "94 40 78 42 72 54; L 7 26 46 10 24",
    "duck": "E 16 46 84 88; E 52 12 82 42; R 58 34 74 60; P 78 24 97 31 78 37; P 4 42 36 54 22 74;"
    "e 67 21 73 27",
    "eagle": "P 50 12 44 16 43 32 26 20 3 14 8 28 4 32 14 40 11 46 22 50 21 56 43 58 42 68 31 88 "
    "50 93; M; P 52 12 66 20 54 24",
    "elephant": "E 8 22 72 70; E 54 20 88 56; R 14 54 29 88; R 46 54 61 88;"
    "L 10 82 42 88 64 86 80; L 3 10 42 4 62; e 73 32 79 38",
    "fish": "E 22 28 96 72; P 32 50 4 26 12 50 4 74; P 44 32 52 14 70 30; e 76 42 84 50",
    "flag": "R 14 5 21 96; P 20 8 90 12 70 32 90 52 20 56",
    "flower": "E 37 3 63 29; E 18 16 44 42; E 25 38 51 64; R 47 50 53 96; P 50 92 28 86 18 70 40 "
    "74; M; E 36 22 64 50; e 42 27 58 43",
    "fork": "R 28 4 36 36; R 46 4 54 36; P 28 32 32 46 45 52 43 96 50 96 50 32; M",
    "ghost": "E 16 6 84 70; P 16 38 16 94 28 80 39 94 50 80 50 38; e 30 28 44 46; M",
    "giraffe": "P 18 50 54 44 62 10 74 8 90 18 88 25 73 22 68 66 18 68; R 18 62 25 96;"
    "R 60 62 67 96; R 30 62 36 94; L 3 66 10 64 3; L 3 19 52 10 68",
    "guitar": "E 6 52 50 95; E 28 38 62 72; L 9 48 52 84 16; L 15 83 17 88 12; e 32 56 45 69",
    "hammer": "R 43 26 57 96; P 14 8 64 8 82 16 92 36 74 26 62 30 14 30",
    "hand": "E 26 46 78 96; L 10 32 62 29 20; L 10 45 56 44 9; L 10 58 56 60 11;"
    "L 10 71 66 76 26; L 11 34 80 11 56",
    "hat": "P 26 16 74 16 70 74 30 74; E 4 66 96 86; r 24 56 76 62",
    "heart": "E 5 12 53 60; P 10 51 50 92 50 36; M",
    "hourglass": "R 18 5 50 14; R 18 86 50 95; P 24 14 28 28 46 50 28 72 24 86 50 86 50 14; M",
    "house": "P 50 8 4 50 18 50 18 92 50 92; r 41 62 50 93; M; R 68 14 79 40",
    "key": "E 3 28 43 68; e 14 39 32 57; R 40 43 96 53; R 70 50 78 68; R 86 50 96 72",
    "ladder": "R 24 4 32 96; R 30 14 50 21; R 30 36 50 43; R 30 58 50 65; R 30 80 50 87; M",
    "lightning": "P 46 4 76 4 57 38 82 38 28 96 42 56 20 56",
    "moon": "E 10 6 94 94; e 36 2 108 78",
    "mushroom": "E 5 10 95 92; r 0 52 100 100; P 39 50 34 92 66 92 61 50; e 22 28 36 42;"
    "e 46 17 58 29; e 65 30 79 44",
    "plane": "L 13 50 11 50 78; P 50 30 4 58 4 68 50 54; P 50 74 28 90 28 96 50 89; M",
    "rabbit": "E 16 46 72 92; E 54 34 88 64; L 9 66 40 52 9; L 9 73 40 73 8; E 5 66 22 83;"
    "L 9 50 88 78 88; e 73 44 79 50",
    "rocket": "P 50 3 38 18 33 36 35 74 50 74; P 35 52 16 76 16 92 37 74; P 43 79 50 97 50 79;"
    "e 42 28 58 44; M",
    "sailboat": "P 6 72 94 72 78 92 22 92; P 52 4 52 66 90 66; P 46 18 46 66 14 66; R 48 60 53 74",
    "scissors": "E 14 64 44 94; e 22 72 36 86; P 34 68 50 40 50 58 41 74; P 18 4 50 42 50 62; M",
    "snail": "E 12 22 70 80; L 13 10 82 74 82 84 56; L 3 83 54 78 32; L 3 86 54 94 34;"
    "l 4 24 72 22 46 40 32 58 44 56 62 42 66 35 54 43 47",
    "star": "P 50 5 38 37 4 38 31 59 21 93 50 74; M",
    "sun": "E 29 29 71 71; L 7 50 7 50 19; L 7 50 81 50 93; L 7 7 50 19 50; L 7 19 19 28 28;"
    "L 7 19 81 28 72; M",
    "tree": "E 28 3 72 42; E 6 20 46 58; E 24 30 60 62; P 45 58 43 84 32 96 50 96 50 58; M",
    "umbrella": "E 4 8 96 88; r 0 48 100 100; L 6 50 46 50 86 44 93 35 92 31 84",
}

_SCALE = 2.4  # drawn at four times the final size, then averaged down for smooth edges


@functools.cache
def draw_silhouettes() -> dict[str, np.ndarray]:
    return {name: _drawn(strokes) for name, strokes in SILHOUETTES.items()}


def _drawn(strokes: str) -> np.ndarray:
    side = round(100 * _SCALE)
    canvas = Image.new("L", (side, side), 255)
    pen = ImageDraw.Draw(canvas)
    for kind, *words in map(str.split, strokes.split(";")):
        numbers = [int(word) * _SCALE for word in words]
        ink = 0 if kind.isupper() else 255
        if kind == "M":
            canvas.paste(ImageOps.mirror(canvas.crop((0, 0, side // 2, side))), (side // 2, 0))
        elif kind in "Ll":
            width, *points = numbers
            pen.line(points, ink, round(width))
            for point in zip(points[::2], points[1::2], strict=True):
                pen.circle(point, width / 2, ink)
        else:
            {"P": pen.polygon, "E": pen.ellipse, "R": pen.rectangle}[kind.upper()](numbers, ink)
    return np.array(canvas.reduce(side // CELL))
