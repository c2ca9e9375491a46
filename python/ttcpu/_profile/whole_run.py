"""`--profile`: each Python process that launches kernels writes a profile as it ends."""

import atexit
import multiprocessing.util
import os
import sys

from ttcpu._base.errors import TtcpuError
from ttcpu._bridge.operations import Watcher
from ttcpu._config.settings import profile_folder
from ttcpu._profile import card, folder, listening
from ttcpu._profile.collection import Collection
from ttcpu._profile.summary import summary


def watcher() -> Watcher:
    run = _Run()
    atexit.register(run.finish)
    os.register_at_fork(after_in_child=run.start_again)
    multiprocessing.util.register_after_fork(run, _Run.finish_with_worker)
    return listening.watcher()


class _Run:
    def __init__(self) -> None:
        self.folder = profile_folder(os.environ["TTCPU_PROFILE"])
        self.token = folder.start_run(self.folder)
        self.collection = Collection()
        self.is_finished = False
        listening.add(self.collection)

    def start_again(self) -> None:
        listening.remove(self.collection)
        self.collection = Collection()
        listening.add(self.collection)

    def finish_with_worker(self) -> None:
        """One that multiprocessing has forked ends without `atexit`."""
        multiprocessing.util.Finalize(None, self.finish, exitpriority=0)

    def finish(self) -> None:
        if self.is_finished:
            return
        self.is_finished = True
        try:
            if not isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):  # it may be at an endless kernel
                listening.finish_launches()
        finally:
            card.hand_out()
            self._write()

    def _write(self) -> None:
        if self.collection.chip is None:  # this process had no device
            return
        print(summary(self.collection), file=sys.stderr, flush=True)
        if self.collection.rows:
            from ttcpu._profile.outputs import save, where

            try:
                print(where(save(self.collection, self.folder, self.token)), file=sys.stderr)
            except TtcpuError as error:
                print(f"ttcpu: error: {error}", file=sys.stderr)
