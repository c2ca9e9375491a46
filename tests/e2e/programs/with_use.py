"""with_use.py SCRIPT.py [ARGS...]: run a script after `ttcpu.use()`."""

import runpy
import sys

import ttcpu

ttcpu.use()
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
