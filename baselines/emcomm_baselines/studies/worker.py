"""One job in a process of its own. The study pipes it in, with any classes of the user's."""

import json
import os
import pickle
import sys
import threading
import warnings

from emcomm_baselines.studies.jobs import run_job


def _end_with_the_study() -> None:
    """The pipe closes when the study ends, however it was stopped."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    # The study reads a line of JSON for each event, so whatever else is printed goes nowhere.
    with os.fdopen(os.dup(1), "w", buffering=1) as report:

        def tell(*event: object) -> None:
            print(json.dumps(event), file=report)

        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        warnings.showwarning = lambda text, *_, **__: tell("warning", str(text))
        job = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_end_with_the_study, daemon=True).start()
        tell("end", run_job(job, [tell]))
