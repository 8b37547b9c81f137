"""A world of your own: clock faces. `emcomm train table --world examples/clocks.py:Clocks`"""

import math

from PIL import Image, ImageDraw

import emcomm_envs


class Clocks(emcomm_envs.ListedWorld):
    values = {"hour": range(1, 13), "minute": [0, 15, 30, 45], "face": ["white", "gold", "cyan"]}

    def allows(self, item):
        return (item["hour"], item["minute"]) != (12, 0)  # one hand would hide the other

    def draw(self, item):
        picture = Image.new("RGB", (48, 48), "white")
        pen = ImageDraw.Draw(picture)
        pen.circle((24, 24), 22, fill=item["face"], outline="black")
        hands = [(item["minute"] / 60, 20, "black"), (item["hour"] / 12, 14, "red")]
        for turn, length, colour in hands:
            x, y = math.sin(turn * math.tau), -math.cos(turn * math.tau)
            pen.line((24, 24, 24 + length * x, 24 + length * y), colour, width=3)
        return picture


if __name__ == "__main__":
    emcomm_envs.check_world(Clocks)
    env = emcomm_envs.parallel_env(Clocks, interests=[["hour", "minute"], ["face"]], group_size=2)
    print(env.observation_space("speaker_0"), env.game.split.size, "training items")
