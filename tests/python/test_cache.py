import os
import signal
import subprocess
import sys

import pytest

from ttcpu._base.cache import cache_folder, cached, folder_of_links
from ttcpu._base.errors import TtcpuError

MAKE_SLOWLY = """
import sys, time
from ttcpu._base.cache import cached

def make(scratch):
    (scratch / "first").touch()
    print("making", flush=True)
    time.sleep(float(sys.argv[1]))
    (scratch / "second").touch()
    return scratch

print(*sorted(path.name for path in cached("entry", make).iterdir()))
"""


def start_making(seconds):
    return subprocess.Popen([sys.executable, "-c", MAKE_SLOWLY, str(seconds)], stdout=subprocess.PIPE, text=True)


def test_of_several_processes_one_makes_the_entry_and_all_see_it_whole():
    outputs = sorted(process.communicate()[0] for process in [start_making(0.5) for _ in range(3)])
    assert outputs == ["first second\n", "first second\n", "making\nfirst second\n"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_entry_is_made_again(number):
    with start_making(600) as process:
        assert process.stdout.readline() == "making\n"
        process.send_signal(number)
    assert not (cache_folder() / "entry").exists()
    assert start_making(0).communicate()[0] == "making\nfirst second\n"
    assert not list(cache_folder().glob("*.partial"))


def test_other_targets_get_another_folder(tmp_path):
    first, second = (folder_of_links("kind", {"link": tmp_path / name}) for name in "ab")
    assert [(folder / "link").readlink().name for folder in (first, second)] == ["a", "b"]
    assert folder_of_links("kind", {"link": tmp_path / "a"}) == first


def test_follows_xdg(tmp_path):
    del os.environ["TTCPU_CACHE"]
    os.environ["XDG_CACHE_HOME"] = str(tmp_path)
    assert cache_folder() == tmp_path / "ttcpu" / "v1"


def test_unwritable_cache_is_named():
    os.environ["TTCPU_CACHE"] = os.environ["TTCPU_LIBRARY"]  # a file
    with pytest.raises(TtcpuError, match=r"cannot write .* TTCPU_CACHE can name another folder"):
        cached("entry", lambda scratch: scratch)
