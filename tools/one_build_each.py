"""Filter a compilation database down to the last command for each file."""

import json
import sys

json.dump(list({command["file"]: command for command in json.load(sys.stdin)}.values()), sys.stdout)
