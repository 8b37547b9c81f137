import sys

from emcomm_baselines.cli import main

sys.exit(main())
