"""One job in a process of its own. The study pipes it in, with any classes of the user's."""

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
    job = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_the_study, daemon=True).start()
    sys.exit(run_job(job))
