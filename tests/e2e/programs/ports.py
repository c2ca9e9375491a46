"""ports.py opens every chip, and prints the sockets that another process could then reach."""

import contextlib
import os
import re
from pathlib import Path

from ttcpu._launch.mpi import TRANSPORTS

TCP_LISTENS, UNIX_HAS_A_NAME = "0A", 8


def listening(process):
    ours = set()
    for descriptor in Path(f"/proc/{process}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            ours.add(os.readlink(descriptor))

    def rows(tables, inode):
        lines = (line for table in Path("/proc/self/net").glob(tables) for line in table.read_text().splitlines())
        return [row for row in map(str.split, lines) if f"socket:[{row[inode]}]" in ours]

    return [
        *(f"tcp:{row[1]}" for row in rows("tcp*", 9) if row[3] == TCP_LISTENS),
        *(f"udp:{row[1]}" for row in rows("udp*", 9)),
        *(f"unix:{row[-1]}" for row in rows("unix", 6) if len(row) >= UNIX_HAS_A_NAME),
    ]


def test_no_port(device):
    assert listening(os.getpid()) == []


if __name__ == "__main__":
    import ttnn

    mesh = ttnn.open_mesh_device()
    print(f"{mesh.get_num_devices()} chips, listening on", listening(os.getpid()))
    mapped = re.findall(r"/\S*/sm_segment\S*", Path("/proc/self/maps").read_text())
    ttnn.close_mesh_device(mesh)
    assert mapped or "sm" not in os.environ[TRANSPORTS]
    assert not any(map(os.path.exists, mapped)), "Open MPI's shared memory would stay behind"
