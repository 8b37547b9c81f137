import sys

from emcomm_envs.cli import main

sys.exit(main())
