"""What makes the sweep as a whole pass."""

import pytest
from sweep import summarise

AGREES = {"status": "ok", "peer": "same"}
DISAGREES = {"status": "inaccurate", "message": "off", "peer": "same"}


@pytest.mark.parametrize(
    ("odd_ones", "passes", "last_line"),
    [
        ([], True, "100 passed, 0 failed"),
        ([DISAGREES] * 2, True, "98 passed, 2 failed"),
        ([DISAGREES] * 3, False, "97 passed, 3 failed"),
        ([{"status": "died", "message": "fault"}], False, "99 passed, 1 failed"),
        ([{"status": "ok", "peer": "differs"}], False, "99 passed, 1 failed"),
        ([{"status": "ok", "peer": "none"}], True, "100 passed, 0 failed"),
        ([{"status": "ok", "peer": "none"}] * 100, False, "100 passed, 0 failed"),
    ],
)
def test_verdict(capsys, odd_ones, passes, last_line):
    results = dict(enumerate(odd_ones + [AGREES] * (100 - len(odd_ones))))
    assert summarise(results, with_peer=True) == passes
    assert capsys.readouterr().out.splitlines()[-1] == last_line
