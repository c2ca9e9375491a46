"""`python -m ttcpu`."""

import sys

from ttcpu._cli import main

sys.exit(main())
