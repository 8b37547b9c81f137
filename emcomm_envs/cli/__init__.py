"""The `emcomm` command. A subcommand's module is imported only when it is asked for."""

import atexit
import gc
import importlib
import io
import sys
import warnings
from collections.abc import Mapping, Sequence
from functools import cache

from emcomm_envs import __version__, checks
from emcomm_envs.own_code import explained

COMMANDS = {
    "score": "score a language in a file or a run folder",
    "report": "write an HTML page about a language",
    "download": "fetch the 3dshapes data set",
}
_EXPECTED = (ValueError, TypeError, OSError, MemoryError, ModuleNotFoundError)


def main(
    arguments: Sequence[str] | None = None, more: Mapping[str, Mapping[str, str]] | None = None
) -> int:
    """`more` has further commands with their summaries, by the package that holds their modules."""
    packages = {**(more or {}), __name__: COMMANDS}
    commands = {name: package for package, names in packages.items() for name in names}
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe has no γ
        sys.stdout.reconfigure(errors="backslashreplace")
    command, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in ("-h", "--help"):
        print("usage: emcomm COMMAND [--help] ...\n")
        print("\n".join(f"  {name:12}{packages[home][name]}" for name, home in commands.items()))
        return 0
    if command == "--version":
        print(__version__)
        return 0
    if arguments is None and command in COMMANDS:  # a fifth of a short run went on collecting
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    try:
        checks.one_of("command", command, commands)
        with warnings.catch_warnings():
            once = cache(lambda text: print(f"warning: {text}", file=sys.stderr))
            warnings.showwarning = lambda text, *_, **__: once(str(text))
            importlib.import_module(f"{commands[command]}.{command.replace('-', '_')}").run(rest)
    except _EXPECTED as error:
        print(explained(error) or f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        resumable = command in ("train", "study")
        print("interrupted" + ": the same command resumes it" * resumable, file=sys.stderr)
        return 130
    return 0
