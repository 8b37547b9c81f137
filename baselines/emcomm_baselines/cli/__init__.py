"""The `emcomm` command. A subcommand's module is imported only when it is asked for."""

import importlib
import io
import sys
import warnings
from collections.abc import Sequence

from emcomm_envs import __version__, checks

COMMANDS = {
    "train": "train a speaker and listeners",
    "score": "score a language in a file or a run folder",
    "report": "write an HTML page about a language",
    "cross-play": "play the speakers and listeners of several runs with each other",
    "embed": "turn a folder of pictures into a features file",
    "download": "fetch the 3dshapes data set",
    "study": "run a paper's experiment, or your own, over conditions and seeds",
}


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe has no γ
        sys.stdout.reconfigure(errors="backslashreplace")
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in ("-h", "--help"):
        print("usage: emcomm COMMAND [--help] ...\n")
        print("\n".join(f"  {name:12}{summary}" for name, summary in COMMANDS.items()))
        return 0
    if command == "--version":
        print(__version__)
        return 0
    try:
        checks.one_of("command", command, COMMANDS)
        with warnings.catch_warnings():
            warnings.showwarning = lambda text, *_, **__: print(f"warning: {text}", file=sys.stderr)
            importlib.import_module(f"{__name__}.{command.replace('-', '_')}").run(rest)
    except (ValueError, TypeError, OSError, MemoryError, ModuleNotFoundError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        resumable = command in ("train", "study")
        print("interrupted" + ": the same command resumes it" * resumable, file=sys.stderr)
        return 130
    return 0
