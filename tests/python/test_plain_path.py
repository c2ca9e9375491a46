import os

import pytest

from ttcpu._base.errors import TtcpuError
from ttcpu._base.plain_path import plain_path
from ttcpu._config.settings import choose_settings
from ttcpu._launch.environment import card_environment


@pytest.fixture(autouse=True)
def own_aliases(monkeypatch, tmp_path):
    monkeypatch.setattr("ttcpu._base.plain_path.ALIASES", tmp_path / "aliases")


def test_a_plain_path_stays(tmp_path):
    assert plain_path(tmp_path) == tmp_path


@pytest.mark.parametrize("name", ["two words", "o'clock", "(copy)"])
def test_other_paths_get_a_stable_link(tmp_path, name):
    alias = plain_path(tmp_path / name)
    assert name not in str(alias)
    assert alias.samefile(tmp_path / name)
    assert plain_path(tmp_path / name) == alias


def test_a_folder_that_others_can_write_is_refused(tmp_path):
    (tmp_path / "aliases").mkdir()
    (tmp_path / "aliases").chmod(0o777)
    with pytest.raises(TtcpuError, match="another user can write there"):
        plain_path(tmp_path / "two words")


def test_tt_metal_sees_no_space_of_the_home_folder(tmp_path, make_sfpi):
    make_sfpi(tmp_path / "system sfpi", "7.89.0")
    os.environ.update(HOME=str(tmp_path / "my home"), TTCPU_CACHE=str(tmp_path / "my home" / "cache"))
    variables = card_environment(choose_settings())
    assert " " not in variables["TT_METAL_RUNTIME_ROOT"] + variables["TT_METAL_CACHE"]
