"""Filter a compilation database for clang-tidy: the last command for each file, without the options only GCC has."""

import json
import re
import sys

commands = {re.sub(r"ttcpu_(scalar|sse|avx2|avx512|neon)\.dir", "", x["file"]): x for x in json.load(sys.stdin)}
for entry in commands.values():
    entry["command"] = entry["command"].replace("-fsched-pressure", "").replace("-fschedule-insns", "")
json.dump(list(commands.values()), sys.stdout)
