"""The sweep's verdicts can fail."""

import pytest
import torch
from judge import disagreement

GOLDEN = torch.linspace(-4, 4, 1024)


def with_element(value):
    output = GOLDEN.clone()
    output[700] = value
    return output


def test_one_rounding_passes_only_in_a_format_that_has_it():
    rounded = GOLDEN.bfloat16()
    assert disagreement(rounded, GOLDEN, "bfloat16", 2) is None
    assert "values are off" in disagreement(rounded, GOLDEN, "float32", 2)
    assert "values are off" in disagreement(rounded, GOLDEN, "bfloat16", 0)


@pytest.mark.parametrize("format_name", ["bfloat16", "float32", "bfloat8_b", "int32"])
@pytest.mark.parametrize("value", [0, -GOLDEN[700], GOLDEN[700] * 1.1, torch.nan, torch.inf])
def test_one_wrong_element_fails(format_name, value):
    assert disagreement(with_element(value), GOLDEN, format_name, 2).startswith("1 of 1024 values are off; element 700")


def test_special_values_must_match():
    assert disagreement(with_element(torch.nan), with_element(torch.nan), "bfloat16", 2) is None
    assert "element 700" in disagreement(with_element(-torch.inf), with_element(torch.inf), "bfloat16", 2)
    assert "element 700" in disagreement(GOLDEN, with_element(torch.inf), "bfloat16", 2)


def test_a_wrong_shape_or_an_empty_check_fails():
    assert "shape" in disagreement(GOLDEN[None], GOLDEN, "bfloat16", 2)
    assert "nothing is checked" in disagreement(GOLDEN * torch.nan, GOLDEN * torch.nan, "bfloat16", 2)
