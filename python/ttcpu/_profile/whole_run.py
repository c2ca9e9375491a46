"""`--profile`: each Python process that launches kernels writes a profile as it ends."""

import os
import sys
import threading

from ttcpu._base import ledger, post, variables
from ttcpu._base.errors import TtcpuError
from ttcpu._bridge import ending, library
from ttcpu._bridge.operations import Watcher
from ttcpu._config.settings import profile_folder
from ttcpu._profile import card, folder, listening
from ttcpu._profile.collection import Collection


def watcher() -> Watcher:
    run = _Run()
    ending.at_end(run.finish, needs_idle_card=True)
    os.register_at_fork(after_in_child=run.start_again)
    return listening.watcher()


class _Run:
    def __init__(self) -> None:
        self.folder = profile_folder(variables.PROFILE.text() or "")
        self.token = folder.start_run(self.folder) if post.rank() is None else ""
        self.collection = Collection()
        listening.add(self.collection)

    def start_again(self) -> None:
        card.handing_out = threading.RLock()  # a thread of the parent may have held it
        listening.remove(self.collection)
        self.collection = Collection()
        listening.add(self.collection)

    def finish(self) -> None:
        with card.handing_out:  # at a signal, the program may still be launching
            card.hand_out()
            listening.remove(self.collection)
        if self.collection.chip is None:  # this process had no device
            return
        self.collection.add_history(library.memory_history(since=0))
        if post.rank() is not None:
            from ttcpu._profile.of_ranks import send_profile

            send_profile(self.collection, self.folder)
            return
        from ttcpu._profile.analysis import Analysis
        from ttcpu._profile.summary import EMPTY, summary

        if not self.collection.rows:
            print(EMPTY, file=sys.stderr, flush=True)
            return
        analysis = Analysis(self.collection)
        print(summary(analysis), file=sys.stderr, flush=True)
        from ttcpu._profile.outputs import save, where

        try:
            print(where(save(analysis, self.folder, self.token)), file=sys.stderr)
        except TtcpuError as error:
            ending.fail(ledger.UNWRITTEN)
            print(f"ttcpu: error: {error}", file=sys.stderr)
