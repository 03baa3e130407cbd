"""speed.py BASELINE CASES.jsonl...: seconds a case for the embedded judge and a baseline, in turns.

BASELINE is a Python script that judges a file of cases and prints JSON with `seconds_per_case`.
Neither figure includes loading. Run it on an idle machine; the load average is printed as a check.
"""
import json
import os
import subprocess
import sys

from common import probe, read

ROUNDS = 2


def main(baseline, paths):
    for path in paths:
        rows = read(path)
        for _ in range(ROUNDS):
            load = os.getloadavg()[0]
            theirs = json.loads(subprocess.check_output([sys.executable, baseline, path]))["seconds_per_case"]
            timings, _ = probe(rows)
            ours = timings["judging"] / len(rows)
            print(
                f"{path}: baseline {theirs:.3f} s, embedded {ours:.3f} s ({theirs / ours:.1f}x), "
                f"loading {timings['loading']:.2f} s, load average {load:.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
