"""The `emcomm` command, with the subcommands that the baselines add to those of the envs."""

from collections.abc import Sequence

from emcomm_envs import cli

COMMANDS = {
    "train": "train a speaker and listeners",
    "study": "run a paper's experiment, or your own, over conditions and seeds",
    "cross-play": "play the speakers and listeners of several runs with each other",
    "embed": "turn a folder of pictures into a features file",
}


def main(arguments: Sequence[str] | None = None) -> int:
    return cli.main(arguments, {__name__: COMMANDS})
