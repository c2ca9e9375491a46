"""`--check-numerics`."""

import json
import re


def test_the_first_infinity_is_placed_and_every_operation_is_measured(ttcpu, programs, tmp_path):
    saved = tmp_path / "report.json"

    result = ttcpu("run", "--check-numerics", "--report", saved, "overflow.py", cwd=programs, timeout=900)

    assert (result.returncode, result.stdout) == (70, "finished\n"), result.stderr
    (heading,) = re.findall(r"tt-cpu: error.*\n.*", result.stderr)
    assert re.match(r"tt-cpu: error\[non-finite\]: chip 0 .*core \(\d+,\d+\), TRISC1\n  ttnn/\S+:\d+, in", heading)
    assert "1 among 4096 values, the first at [40, 3]" in result.stderr
    assert "operation: ttnn.add at overflow.py:20\n" in result.stderr
    assert re.search(r"ttnn.matmul +overflow.py:19 .*<- the worst", result.stderr)
    report = json.loads(saved.read_text())
    errors = {row["where"]: row["worst"]["relative"] for row in report["accuracy"]}
    assert (report["errors"], list(errors)) == (1, [f"overflow.py:{line}" for line in (17, 19, 20, 21)])
    assert errors["overflow.py:17"] < 2**-8 < errors["overflow.py:19"] < 0.1
