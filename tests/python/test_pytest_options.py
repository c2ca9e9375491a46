"""The pytest plug-in's manners, and its choice of card, with an empty module in ttnn's place."""

import os
import subprocess
import sys

import pytest

# Any plug-in that is installed as editable gets this one warning.
STRICT = ("-Werror", "-Wignore:Module already imported so cannot be rewritten; _editable")
REAL_CARD = "import pathlib, ttcpu._install.host as h\nh.real_cards = lambda: [pathlib.Path('/dev/tenstorrent/0')]\n"
SHOW_CARD = "import os, ttnn\ndef test_it(): print('card:', os.environ.get('TTCPU_CARD'), os.getenv('TTCPU_CHECK'))"


@pytest.fixture
def session(tmp_path, cached_sfpi):
    def call(test, *arguments, conftest=""):
        (tmp_path / "ttnn.py").touch()
        (tmp_path / "conftest.py").write_text(conftest)
        (tmp_path / "test_it.py").write_text(test)
        command = [sys.executable, "-m", "pytest", "-rP", *STRICT, "-pno:xdist", *arguments, "test_it.py"]
        return subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout

    return call


def test_a_suite_without_ttnn_is_left_alone_and_keeps_its_own_names(session):
    conftest = (
        "import pytest\n"
        "def pytest_addoption(parser):\n"
        "    parser.addoption('--check'); parser.addoption('--shuffle', action='store_true')\n"
        "@pytest.fixture\ndef device(): return 'cpu'"
    )
    test = (
        "import importlib.util, os, sys\n"
        "def test_it(device, pytestconfig):\n"
        "    assert importlib.util.find_spec('ttnn')\n"
        "    assert (device, pytestconfig.option.check, pytestconfig.option.shuffle) == ('cpu', 'all', True)\n"
        "    assert 'TT_METAL_SIMULATOR' not in os.environ and 'ttcpu._config.settings' not in sys.modules"
    )
    assert "1 passed" in session(test, "--check", "all", "--shuffle", conftest=conftest)


@pytest.mark.parametrize(
    ("arguments", "conftest", "expected"),
    [
        ([], REAL_CARD, "card: None None"),
        (["--card", "N150"], REAL_CARD, "card: n150 None"),
        (["--check"], REAL_CARD, "card: p150 1"),
        (["--card", "n150", "--check"], "import ttnn", "card: n150 1"),
        (["--card=x150"], "", "ERROR: ttcpu: "),
        (["--shuffle=x"], "", "needs a seed"),
        (["--help"], "", "--card-timeout"),
    ],
)
def test_the_card_is_real_unless_an_option_needs_the_virtual_one(session, arguments, conftest, expected):
    assert expected in session(SHOW_CARD, *arguments, conftest=conftest)


def test_a_failed_set_up_fails_only_the_tests_that_want_a_device(session):
    os.environ["TTCPU_LIBRARY"] = "gone.so"
    output = session("import ttnn\ndef test_host(): pass\ndef test_card(device): pass")
    assert "1 passed, 1 error" in output
    assert "ttcpu: TTCPU_LIBRARY names gone.so" in output
