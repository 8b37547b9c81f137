"""One job in a process of its own. Its runs' configurations arrive as JSON on standard input."""

import json
import sys

from emcomm_baselines.config import TrainConfig
from emcomm_baselines.studies.jobs import run_job

if __name__ == "__main__":
    sys.exit(run_job([TrainConfig(**options) for options in json.load(sys.stdin)]))
