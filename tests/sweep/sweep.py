"""Run TT-NN's operations against their golden functions and, if TTCPU_PEER names a library, against its bits."""

import argparse
import json
import os
import sys
from pathlib import Path

from ttcpu._base.errors import UsageError
from ttcpu._config.settings import choose_settings

sys.path.append(str(Path(__file__).resolve().parents[1] / "workloads"))
from run import supervise

CASES = Path(__file__).resolve().with_name("sweep_cases.py")
LEAST_AGREEMENT = 0.98
HANG_SECONDS = 600


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="OPERATION", help="such as `exp` or `ttnn.exp` (default: all)")
    add("--card", help="one of `ttcpu cards`")
    add("--seed", type=int, default=0, help="chooses shapes, formats, memory layouts and values (default: 0)")
    add("--json", type=Path, metavar="OUT.json", help="write each operation's record here")
    options = parser.parse_intermixed_args()
    options.names = [name.removeprefix("ttnn.") for name in " ".join(options.names).lower().replace(",", " ").split()]
    options.peer = os.environ.get("TTCPU_PEER")
    if options.seed < 0:
        parser.error(f"the seed must not be negative, and is {options.seed}")
    if options.peer and not Path(options.peer).is_file():
        parser.error(f"TTCPU_PEER names {options.peer}, which is not a file")
    try:
        options.card = choose_settings(options.card).card.name
    except UsageError as error:
        parser.error(str(error))
    return options


def records(options, names, *variables):
    launcher = ["env", f"SWEEP_SEED={options.seed}", *variables]
    if options.peer:  # ttsim has neither the macro nor harvesting, and both sides must run the same kernels
        launcher += ["TT_METAL_DISABLE_SFPLOADMACRO=1", "TTCPU_HARVEST=none"]
    launcher += [sys.executable, "-m", "ttcpu", "run", f"--card={options.card}"]
    return supervise(CASES, names, {}, HANG_SECONDS, launcher=launcher)


def run_on_card(options):
    results = {}
    for name, record in records(options, options.names):
        results[name] = record
        print(f"{name:32} {record['status']:10} {record.get('note', ''):40} {record.get('message', '')}".rstrip())
    return results


def compare_with_peer(options, results):
    """Adds the peer's verdict to each record that has a digest."""
    names = [name for name, record in results.items() if record.get("sha256")]
    if not names:
        return
    # Slow dispatch gives the same grid and kernels, and costs ttsim far less.
    for name, peer in records(options, names, f"TTCPU_LIBRARY={options.peer}", "TT_METAL_SLOW_DISPATCH_MODE=1"):
        if name not in names:
            print(f"the peer failed outside any operation: {peer['message']}")
            continue
        record = results[name]
        record["peer"] = "same" if peer.get("sha256") == record["sha256"] else "differs" if "sha256" in peer else "none"
        print(f"{name:32} peer's bits: {record['peer']}", peer["message"] if record["peer"] == "none" else "")


def summarise(results, with_peer):
    """Prints the failures and the totals, and says whether the sweep as a whole passes."""
    failed = {name: r for name, r in results.items() if r["status"] != "ok" or r.get("peer") == "differs"}
    print()
    for name, record in failed.items():
        peer = f" (peer's bits: {record['peer']})" if "peer" in record else ""
        print(f"FAILED {name}: {record.get('message', 'within tolerance')}{peer}")
    verdicts = [record.get("peer") for record in results.values()]
    if with_peer:
        same, differ, missing = map(verdicts.count, ("same", "differs", "none"))
        print(f"peer: {same} with the same bits, {differ} with others, {missing} that it cannot run")
    passed = len(results) - len(failed)
    print(f"{passed} passed, {len(failed)} failed")
    all_ran = all(record["status"] in ("ok", "inaccurate") for record in results.values())
    peer_agrees = not with_peer or ("same" in verdicts and "differs" not in verdicts)
    return all_ran and peer_agrees and passed >= LEAST_AGREEMENT * len(results) > 0


def main():
    sys.stdout.reconfigure(line_buffering=True)
    options = parse_options()
    results = run_on_card(options)
    if options.peer:
        compare_with_peer(options, results)
    if options.json:
        options.json.write_text(json.dumps(results, indent=1) + "\n")
    return 0 if summarise(results, bool(options.peer)) else 1


if __name__ == "__main__":
    sys.exit(main())
