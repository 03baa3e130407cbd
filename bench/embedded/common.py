"""What the scripts here share: the labelled sets, their halves, and the probe."""
import hashlib
import json
import os
import re
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
SETS = ["agent_claims", "factcheck_bench", "wice_oracle", "begin_wow"]


def read(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def is_tuning(row):
    """Whether a row is in the half that fitting may see. A pair or group is never divided."""
    key = row.get("group") or re.sub(r"(?<=\d)[ab]$", "", row["id"])
    return hashlib.sha256(str(key).encode()).digest()[0] % 2 == 0


def probe(rows):
    """The probe's timings, and its result for each row. PROBE names one that is already built."""
    built = os.environ.get("PROBE")
    command = [built] if built else "cargo run -q --release -p phionyx-eval-cli --example embedded_probe".split()
    cases = "".join(json.dumps(row) + "\n" for row in rows)
    output = subprocess.run(command, input=cases, stdout=subprocess.PIPE, encoding="utf-8", check=True, cwd=HERE)
    timings, *results = map(json.loads, output.stdout.rstrip("\n").split("\n"))
    return timings, results
