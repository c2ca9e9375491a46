"""Stands in for `docker` or `podman`: it checks each command, logs it, and runs a container's command on this machine.

MOCK_ENGINE names a folder for its state. MOCK_INFO is what `info` prints; without it, the engine is not running.
MOCK_IMAGE_PATH is the image's PATH.
"""

import argparse
import csv
import json
import os
import sys
from pathlib import Path

STATE = Path(os.environ["MOCK_ENGINE"])


def run(arguments):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for flag in ("--rm", "--init", "--interactive"):
        parser.add_argument(flag, action="store_true", required=True)
    parser.add_argument("--tty", action="store_true")
    parser.add_argument("--platform", choices=["linux/amd64"], required=True)
    parser.add_argument("--workdir", required=True)
    for option in ("--user", "--pull", "--security-opt"):
        parser.add_argument(option)
    for option in ("--mount", "--env"):
        parser.add_argument(option, action="append", default=[])
    parser.add_argument("image")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args(arguments)

    assert options.pull != "never" or (STATE / "image").read_text() == options.image
    assert not options.tty or os.isatty(0), "the input device is not a TTY"
    mounts = [dict(field.split("=", 1) for field in fields) for fields in csv.reader(options.mount)]
    assert all(mount["type"] == "bind" and os.path.samefile(mount["src"], mount["dst"]) for mount in mounts)
    folders = [mount["dst"] for mount in mounts]
    assert len(set(folders)) == len(folders), "duplicate mount point"
    variables = {
        name: value if has else os.environ[name] for name, has, value in (x.partition("=") for x in options.env)
    }
    for path in (options.workdir, variables["HOME"], *options.command[2:6]):
        assert any(Path(path).is_relative_to(folder) for folder in folders), f"{path} is not mounted"
    (STATE / "run.json").write_text(json.dumps({**vars(options), "folders": folders}))
    os.chdir(options.workdir)
    os.execvpe(options.command[0], options.command, variables | {"PATH": os.environ["MOCK_IMAGE_PATH"]})


def main(subcommand, *arguments):
    with (STATE / "log").open("a") as log:
        print(Path(sys.argv[0]).name, subcommand, file=log)
    if subcommand == "info":
        print(os.environ.get("MOCK_INFO") or sys.exit("Cannot connect to the daemon"))
    elif subcommand == "image":
        sys.exit(not (STATE / "image").exists() or (STATE / "image").read_text() != arguments[1])
    elif subcommand == "build":
        platform, tag, context = arguments
        assert platform == "--platform=linux/amd64" and Path(context, "Dockerfile").is_file()
        print("building")
        (STATE / "image").write_text(tag.removeprefix("--tag="))
    else:
        assert subcommand == "run"
        run(arguments)


main(*sys.argv[1:])
