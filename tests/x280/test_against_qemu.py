"""The X280's hart against qemu-user, which shares no code with it."""

import numpy as np
import pytest
from instructions import RECORD, Cases

# How many cases of each run by default.
FAMILIES = {
    "integer": 1500,
    "branch": 100,
    "memory": 400,
    "compressed": 800,
    "csr": 100,
    "scalar_float": 2000,
    "vector_length": 200,
    "vector_integer": 4000,
    "vector_float": 3000,
    "vector_memory": 1000,
}


@pytest.fixture(scope="module")
def run_cases(build):
    return build("cases.S")


def describe(given, theirs, ours):
    lines = [f"{given['word']:#010x} with vtype {given['vtype']:#x}, vl {given['vl']} and fcsr {given['fcsr']:#x}"]
    for name in RECORD.names:
        a, b = theirs[name].reshape(-1), ours[name].reshape(-1)
        lines += [f"  {name}[{at}]: qemu {a[at]:#x}, ours {b[at]:#x}" for at in np.flatnonzero(a != b)[:4]]
    return "\n".join(lines)


def compare(run_cases, family, seed, count):
    cases = Cases(family, seed, count)
    given = cases.for_qemu(), cases.records
    theirs, ours = map(cases.changes_in, run_cases(*map(cases.as_input, given)), given)
    differing = np.flatnonzero(theirs != ours)
    assert not len(differing), "\n".join(describe(cases.records[n], theirs[n], ours[n]) for n in differing[:20])
    assert np.mean(ours["trapped"] == 0) > 0.2


@pytest.mark.parametrize("family", FAMILIES)
def test_random_instructions(run_cases, family):
    compare(run_cases, family, 0, FAMILIES[family])


@pytest.mark.sweep
@pytest.mark.parametrize("seed", range(1, 4))
@pytest.mark.parametrize("family", FAMILIES)
def test_many_random_instructions(run_cases, family, seed):
    compare(run_cases, family, seed, 5 * FAMILIES[family])


@pytest.mark.parametrize(
    "flags",
    [
        "-O3",
        *(pytest.param(flags, marks=pytest.mark.sweep) for flags in ("-O0", "-Os", "-O3 -mrvv-max-lmul=m8")),
        pytest.param("-O3 -mrvv-vector-bits=zvl -fno-vect-cost-model -fno-trapping-math", marks=pytest.mark.sweep),
    ],
)
def test_compiled_c(build, flags):
    run = build("loops.c", *flags.split())
    given = (16384).to_bytes(8, "little") + np.random.default_rng(0).bytes(16384 - 8)
    theirs, ours = run(given, given)
    assert ours == theirs != given
    assert "-O3" not in flags or run.listing().count("vsetvli") > 10
