import importlib.metadata
import platform
from pathlib import Path
from types import SimpleNamespace

import pytest

from ttcpu._base.errors import TtcpuError
from ttcpu._config.settings import choose_settings
from ttcpu._install import host
from ttcpu._install.toolchains import TOOLCHAINS
from ttcpu._launch.environment import card_environment


@pytest.mark.parametrize("version", ["3.11.7", "3.13.0", "3.1.0"])
def test_unsupported_python(monkeypatch, version):
    monkeypatch.setattr(platform, "python_version", lambda: version)
    with pytest.raises(TtcpuError, match=f"Python {version} is not supported: ttnn needs Python 3.10 or 3.12"):
        host.check_python()


def test_unsupported_platform(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "riscv64")
    with pytest.raises(TtcpuError, match="Linux riscv64 is not supported"):
        host.check_platform()


def test_unsupported_ttnn(monkeypatch):
    monkeypatch.setattr(importlib.metadata, "distribution", lambda name: SimpleNamespace(version="0.74.0"))
    with pytest.raises(TtcpuError, match=r"ttnn 0\.74\.0 is not supported; install ttnn==0\.81\.1.* 0\.75\.0"):
        host.find_ttnn()


def test_an_old_ttnn_gets_the_only_cards_that_it_can_use(monkeypatch, cached_sfpi):
    monkeypatch.setattr(host, "ttnn_version", lambda: "0.79.0")
    assert card_environment(choose_settings("n150"))["TTCPU_HARVEST"] == "none"
    for settings in (choose_settings("p100"), choose_settings(harvest="3")):
        with pytest.raises(ValueError, match=r"ttnn 0\.79\.0 .* runs only p150 and n150"):
            card_environment(settings)


def test_missing_ttnn(monkeypatch):
    monkeypatch.setattr("sys.path", [])
    with pytest.raises(TtcpuError, match="ttnn is not installed"):
        host.find_ttnn()


def test_the_package_depends_on_the_ttnn_that_it_accepts():
    newest, *_, oldest = TOOLCHAINS
    assert f'"ttnn>={oldest},<={newest};' in (Path(__file__).parents[2] / "pyproject.toml").read_text()
