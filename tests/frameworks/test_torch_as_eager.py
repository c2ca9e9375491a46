"""`torch.compile` does not change answers. The cases are in programs/as_eager.py."""

import re
from pathlib import Path

import pytest

CASES = re.findall(r"^def case_(\w+)", (Path(__file__).with_name("programs") / "as_eager.py").read_text(), re.MULTILINE)
QUICK = [  # two kernels serve them all
    "integers_through_floats",
    "small_updates_add_up",
    "view_across_a_graph_break",
    "nan_stays_nan",
    "mean_of_a_scalar",
    "two_threads",
]


def test_float32_views_nans_and_threads(findings_of):
    assert findings_of("as_eager.py", *QUICK) == {}


@pytest.fixture(scope="module")
def failures(findings_of):
    return findings_of("as_eager.py", *CASES)


@pytest.mark.frameworks
@pytest.mark.parametrize("case", CASES)
def test_case(failures, case):
    assert case not in failures, failures[case]
