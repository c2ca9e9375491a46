"""`python -m ttcpu`."""

import sys

from ttcpu._cli.main import main

sys.exit(main())
