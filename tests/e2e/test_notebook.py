"""In Jupyter, a bad kernel is an exception of its cell, and the work goes on."""

import re
import sys

import nbclient
import nbformat

CELLS = {
    "open": (
        "import ttcpu; ttcpu.use()\nimport ttnn\nfrom custom import *\n"
        "device = ttnn.open_device(device_id=0); kept = 42; tile = tile_on(device, dtype=ttnn.bfloat16)"
    ),
    "hang": "launch(tile, kernel('wait_for_page', 'BRISC'))\nfirst_value(tile)\nkept = None",
    "fault": "launch(tile, kernel('wild_store', 'BRISC'))",
    "interrupt": (
        "import subprocess\nlaunch(tile, kernel('endless', 'BRISC'))\n"
        "button = subprocess.Popen('sleep 2; kill -INT $PPID', shell=True)\nfirst_value(tile)\nkept = None"
    ),
    "reopen": (
        "ttnn.close_device(device); device = ttnn.open_device(device_id=0)\n"
        "tile = tile_on(device, values=[1] * 1024)\n"
        "launch(tile, kernel('wait_for_flag', 'BRISC', arguments=[tile.buffer_address()]))\n"
        "print('values', kept, first_value(tile)); ttnn.close_device(device)"
    ),
}


def test_reports_appear_in_their_cells_and_the_device_reopens(ttcpu, programs, monkeypatch, tmp_path):
    monkeypatch.setenv("TTCPU_DEVICE", "virtual")
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):  # so that the kernel is this Python's
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("PATH", sys.executable.rpartition("/")[0], prepend=":")
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in CELLS.values()])
    statuses = []

    def note_status(execute_reply, **_):
        statuses.append(execute_reply["content"]["status"])

    client = nbclient.NotebookClient(notebook, timeout=600, allow_errors=True, on_cell_executed=note_status)
    client.execute(cwd=programs)

    outputs = {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}
    assert statuses == ["ok", "error", "error", "error", "ok"], outputs
    (hang,), (fault,) = ([x for x in outputs[name] if x.output_type == "error"] for name in ("hang", "fault"))
    assert (hang.ename, fault.ename) == ("KernelError", "KernelError")
    assert hang.evalue.startswith("tt-cpu: error[deadlock]: chip 0 (Blackhole), core ")
    assert "cb_wait_front(0, 1);" in "".join(hang.traceback)
    assert "4bad0000" in "".join(fault.traceback)
    printed = {name: "".join(output.get("text", "") for output in outputs[name]) for name in CELLS}
    assert re.search(r"warning\[interrupted\].*\n.*in kernel_main:  for \(volatile", printed["interrupt"])
    assert "values 42 2\n" in printed["reopen"]
