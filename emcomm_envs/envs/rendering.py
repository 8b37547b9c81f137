"""A round as text or as a picture: the target, the message, and each listener's answer."""

import numpy as np

from emcomm_envs.game import Round
from emcomm_envs.game.channel import ERASED
from emcomm_envs.game.dialogue import Dialogue

RENDER_MODES = ("human", "ansi", "rgb_array")

_ROW, _THUMBNAIL, _MARGIN, _LETTER = 26, 64, 12, 9
_MAX_DRAWN_AGENTS, _MAX_DRAWN_CANDIDATES = 50, 20
_RIGHT, _WRONG, _INK = "#1a7f37", "#cf222e", "#1f2328"
_GROUP_TINTS = ("#ddf4ff", "#fff8c5", "#fbefff", "#dafbe1", "#ffebe9", "#eaeef2")


class Scene:
    def __init__(self, round: Round) -> None:
        self.round, self.game, self.deal = round, round.game, round.deal
        self.said, self.answers = round.said, round.answers

    def text(self) -> str:
        rows = ["  ".join(filter(None, cells)) for cells in self._listener_cells()]
        return "\n".join([*self._heading(), *rows])

    def _spelt(self, messages: np.ndarray | None, index: int) -> str:
        if messages is None:
            return "..."
        symbols = messages[index][self.game.channel.spoken(messages[index])]
        return " ".join("_" if symbol == ERASED else str(symbol) for symbol in symbols)

    def _heading(self) -> list[str]:
        labels = self.game.speakers if len(self.game.speakers) > 1 else ["message"]
        if self.game.cast:
            labels = [f"{self._name(0)} says"]
        said = (f"{label}: {self._spelt(self.said, i)}" for i, label in enumerate(labels))
        return [f"target: {self.game.world.describe(self.deal.targets)}", *said]

    def _listener_cells(self) -> list[tuple[str, ...]]:
        game, deal = self.game, self.deal
        outcome, heard = self.round.outcome, self.round.heard
        cells: list[tuple[str, ...]] = []
        for i, group in enumerate(deal.groups):
            verdict = ""
            if outcome is not None:
                verdict = "right" if outcome.correct[i] else "wrong"
                verdict += f", reward {outcome.rewarded[i]:.3g}"
            source = "" if deal.sources is None else f" speaker_{deal.sources[i]}"
            hears = "" if game.hears_alike else f"hears{source}: {self._spelt(heard, i)}"
            if isinstance(game.task, Dialogue):
                parts = (x if x is None else x[i % len(x)] for x in (self.round.asked, heard))
                hears = game.task.spell(np.asarray(deal.needs)[i], *parts)
            answer = f"answer: {self._answer(i)}"
            cells.append((self._name(1 + i), f"group {group}", hears, answer, verdict))
        return cells

    def _name(self, seat: int) -> str:
        return f"listener_{seat - 1}" if self.deal.cast is None else f"agent_{self.deal.cast[seat]}"

    def _answer(self, listener: int) -> str:
        if self.answers is None:
            return "..."
        answer = self.answers[listener]
        if self.deal.candidates is not None and len(answer) == 1:
            chosen = self.deal.candidates[listener, answer[0]]
            return f"{answer[0]} ({self.game.world.describe(chosen)})"
        scored = self.game.task.scored.host[listener]
        return " ".join(np.where(scored, answer.astype(str), "_"))

    def picture(self) -> np.ndarray:
        """An RGB frame whose size depends on the game alone, so that frames make a video."""
        from PIL import Image, ImageDraw, ImageFont

        world, channel, task = self.game.world, self.game.channel, self.game.task
        objects, labels = self.game.objects, len(task.answer_sizes) == task.n_candidates
        first = self.deal.targets if self.deal.shown is None else self.deal.shown[0]
        pictured = objects.picture(first) is not None
        n_thumbnails = min(self.game.task.n_candidates, _MAX_DRAWN_CANDIDATES) * pictured
        pitch = _THUMBNAIL + 6
        row_height = _ROW + pitch * bool(n_thumbnails)
        rows = self._listener_cells()[:_MAX_DRAWN_AGENTS]
        answer_letters = sum(len(str(size)) + 1 for size in task.answer_sizes)
        sample = self.game.split.rows(self.game.split.draw(np.arange(32)))
        longest = max(len(world.describe(item)) for item in sample)
        answer_width = _LETTER * (
            14 + (longest if task.n_candidates and not labels else answer_letters)
        )
        message_width = _LETTER * (16 + channel.message_length * (len(str(channel.vocab_size)) + 1))
        heard_width = 0 if self.game.hears_alike else message_width + 2 * _LETTER
        if isinstance(task, Dialogue):
            needs = task.n_needed * (max(map(len, world.attributes)) + 2)
            heard_width = message_width + _LETTER * (needs + 4 * task.n_turns - 8)
        width = (
            max(340 + heard_width + answer_width, message_width, n_thumbnails * pitch) + 2 * _MARGIN
        )
        heading = self._heading()[: 1 + _MAX_DRAWN_AGENTS]
        top = _MARGIN + pitch + _ROW * (len(heading) - 2)
        image = Image.new(
            "RGB", (min(width, 2000), top + len(rows) * row_height + _MARGIN), "white"
        )
        draw, font = ImageDraw.Draw(image), ImageFont.load_default(16)

        def paste(item: np.ndarray, x: int, y: int, outline: str) -> None:
            pixels = objects.picture(item)
            assert pixels is not None
            image.paste(Image.fromarray(pixels.squeeze()).resize((_THUMBNAIL,) * 2), (x, y))
            draw.rectangle((x, y, x + _THUMBNAIL, y + _THUMBNAIL), outline=outline, width=2)

        def write(text: str, x: int, y: int, colour: str = _INK) -> None:
            draw.text((_MARGIN + x, y), text.replace(" ", "  "), colour, font)  # narrow spaces

        def picks(answer: np.ndarray, candidate: int) -> bool:
            return bool(answer[candidate] if labels else answer[0] == candidate)

        if pictured:
            paste(first, _MARGIN, _MARGIN, _INK)
        for i, line in enumerate(heading):
            write(line, (pitch + 6) * pictured, _MARGIN + 6 + i * _ROW)
        for i, cells in enumerate(rows):
            y = top + i * row_height
            tint = _GROUP_TINTS[self.deal.groups[i] % len(_GROUP_TINTS)]
            draw.rectangle((0, y, image.width, y + row_height - 2), tint)
            verdict = _RIGHT if cells[-1].startswith("right") else _WRONG
            places = (0, 105, 190, 190 + heard_width, 200 + heard_width + answer_width)
            for x, cell, colour in zip(places, cells, (*[_INK] * 4, verdict), strict=True):
                write(cell, x, y + 3, colour)
            for c in range(n_thumbnails):
                assert self.deal.candidates is not None
                chosen = self.answers is not None and picks(self.answers[i], c)
                right = picks(self.deal.solutions[i], c)
                outline = _RIGHT if right else _WRONG if chosen else "#d0d7de"
                paste(self.deal.candidates[i, c], _MARGIN + c * pitch, y + _ROW, outline)
        return np.array(image)


def render(round: Round, mode: str | None) -> np.ndarray | str | None:
    if mode is None:
        raise RuntimeError(f"pass a render_mode to the env first: one of {RENDER_MODES}")
    scene = Scene(round)
    if mode == "human":
        print(scene.text(), end="\n\n")
        return None
    return scene.text() if mode == "ansi" else scene.picture()
