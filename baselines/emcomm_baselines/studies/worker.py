"""One job in a process of its own. The study pipes it in, with any classes of the user's."""

import json
import os
import pickle
import sys
import threading

from emcomm_baselines.studies.jobs import run_job


def _end_with_the_study() -> None:
    """The pipe closes when the study ends, however it was stopped."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    # The study reads a line of JSON for each evaluation, so whatever else is printed goes nowhere.
    with os.fdopen(os.dup(1), "w", buffering=1) as report:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        job = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_end_with_the_study, daemon=True).start()
        problem = run_job(job, [lambda *told: print(json.dumps(told), file=report)])
        print(json.dumps([None, problem]), file=report)
