"""`torch.compile(model, backend="ttcpu")`, beside eager torch."""

import re

import pytest

pytestmark = pytest.mark.frameworks


def counts(report):
    return tuple(map(int, re.fullmatch(r"ran (\d+) operations in TT-NN and (\d+) on the CPU", report[0]).groups()))


def test_distilbert_leaves_only_its_mask_to_the_cpu(findings_of):
    found = findings_of("compiled.py", "distilbert")
    assert max(found["errors"]) < 0.03
    assert counts(found["report"])[0] > 100
    assert [line.split(":")[0] for line in found["report"][1:]] == ["  indices and masks"]


def test_smollm2_has_eagers_perplexity(findings_of):
    found = findings_of("compiled.py", "perplexity")
    assert max(found["errors"]) < 0.02
    assert not re.search(r"aten\.(mm|bmm|_scaled_dot)", "".join(found["report"]))


@pytest.mark.parametrize(("case", "tolerance"), [("resnet", 0.05), ("changes", 0.01), ("operations", 0.03)])
def test_all_of_it_runs_in_ttnn(findings_of, case, tolerance):
    found = findings_of("compiled.py", case)
    assert max(found["errors"]) > 1e-4  # else no product rounded its operands
    assert max(found["errors"]) < tolerance
    assert counts(found["report"])[1] == 0


def test_what_falls_back_is_named_with_its_reason(findings_of):
    found = findings_of("compiled.py", "fallback")
    assert max(found["errors"]) < 0.01
    assert found["report"] == [
        "ran 2 operations in TT-NN and 2 on the CPU",
        "  not translated: aten.cumsum (1)",
        "  the result is torch.float64: aten.mul (1)",
    ]


def test_gradients_match(findings_of):
    found = findings_of("compiled.py", "training")
    assert max(found["errors"]) < 0.03
    assert counts(found["report"])[1] == 0  # the forward pass
    assert not any("aten.mm" in line for line in found["report"])
