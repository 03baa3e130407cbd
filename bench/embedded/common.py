"""What the scripts here share: the labelled sets, their halves, and the probe."""
import hashlib
import json
import os
import re
import subprocess
from pathlib import Path

import scenarios

HERE = Path(__file__).parent
SETS = ["agent_claims", "factcheck_bench", "wice_oracle", "begin_wow"]


def read(path):
    if Path(path).suffix == ".txt":
        return list(scenarios.read(path))
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def is_tuning(row):
    """Whether a row is in the half that fitting may see. A pair or group is never divided."""
    key = row.get("group") or re.sub(r"(?<=\d)[ab]$", "", row["id"])
    return hashlib.sha256(str(key).encode()).digest()[0] % 2 == 0


def training_rows(validation):
    """The rows of training/ that the adapter learns from, or the tenth that is kept from it."""
    rows = [row for path in sorted(HERE.glob("training/*.txt")) for row in read(path)]
    return [row for row in rows if row["group"].endswith("0") == validation]


def probe(rows, *flags):
    """The probe's timings, and its result for each row. PROBE names one that is already built."""
    built = os.environ.get("PROBE")
    command = [built] if built else "cargo run -q --release -p phionyx-eval-cli --example embedded_probe --".split()
    cases = "".join(json.dumps(row) + "\n" for row in rows)
    output = subprocess.check_output([*command, *flags], input=cases, encoding="utf-8", cwd=HERE)
    timings, *results = map(json.loads, output.rstrip("\n").split("\n"))
    return timings, results
