"""One job in a process of its own. The study pipes it in, with any classes of the user's."""

import pickle
import sys

from emcomm_baselines.studies.jobs import run_job

if __name__ == "__main__":
    sys.exit(run_job(pickle.load(sys.stdin.buffer)))
