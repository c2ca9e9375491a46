import os
import sys
from types import ModuleType

import pytest

import ttcpu
from ttcpu._bridge import interrupt
from ttcpu._install import host


@pytest.fixture(autouse=True)
def program_without_a_card(monkeypatch, tmp_path, cached_sfpi):
    monkeypatch.setattr(host, "DRIVER_DEVICES", tmp_path / "devices")
    monkeypatch.setattr(interrupt, "guard_interrupts", lambda: None)  # it would take over pytest's signals
    monkeypatch.delitem(sys.modules, "ttnn", raising=False)


def import_ttnn(monkeypatch):
    monkeypatch.setitem(sys.modules, "ttnn", ModuleType("ttnn"))


def test_sets_the_environment():
    ttcpu.use(card="P150", threads=3)
    assert os.path.samefile(os.environ["TT_METAL_SIMULATOR"], os.environ["TTCPU_LIBRARY"])
    assert (os.environ["TTCPU_CARD"], os.environ["TTCPU_THREADS"]) == ("p150", "3")


def test_does_nothing_beside_a_real_card(monkeypatch):
    host.DRIVER_DEVICES.mkdir()
    (host.DRIVER_DEVICES / "0").touch()
    import_ttnn(monkeypatch)
    before = dict(os.environ)
    ttcpu.use()
    assert dict(os.environ) == before


def test_too_late(monkeypatch):
    import_ttnn(monkeypatch)
    with pytest.raises(RuntimeError, match="too late: ttnn is already imported"):
        ttcpu.use()


def test_a_second_call_may_repeat_but_not_change_the_choice(monkeypatch):
    ttcpu.use(threads=2)
    import_ttnn(monkeypatch)
    ttcpu.use()
    ttcpu.use(threads=2)
    with pytest.raises(RuntimeError, match="too late"):
        ttcpu.use(threads=3)
    assert os.environ["TTCPU_THREADS"] == "2"


@pytest.mark.parametrize("arguments", [{"card": "x"}, {"threads": 1.5}, {"threads": True}, {"harvest": "all"}])
def test_bad_arguments(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        ttcpu.use(**arguments)
