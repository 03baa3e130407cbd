#!/usr/bin/env python3
"""Times phionyx-eval as users meet it, and prints a Markdown table. Needs Linux and GNU time.

    bench/run.py [--peers FOLDER] [--work FOLDER] [--runs N] [GROUP...]

With --peers, each job runs beside its peer, against that folder's mock server and cases. The folder holds
run.sh, chain.py, mock_judge.py and make_cases.py, and PEERS_DIR names where the peers are installed.
"""
import argparse
import contextlib
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
COMMAND = ROOT / "target/release/phionyx-eval"
RUBRIC = "The output is fully supported by the evidence in the input."
KEY = "03a107bff3ce10be1d70dd18e74bc09967e4d6309ba50d5f1ddc8664125531b8"


class Cost(NamedTuple):
    wall: float
    cpu: float
    mib: float

    def __str__(self):
        return f"{self.wall:.3g} s, {self.cpu:.3g} CPU-s, {self.mib:.0f} MiB"


def once(*command, **variables):
    """Runs a command that must succeed, in a new run."""
    memory, log = WORK / "memory", WORK / "log"
    with open(log, "w") as out:
        start = time.perf_counter()
        child = subprocess.Popen(["time", "-f", "%M", "-o", memory, *command], cwd=WORK, env=ENV | variables, stdout=out, stderr=out)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
    if status:
        sys.exit(f"{command} failed:\n{log.read_text()[-3000:]}")
    return Cost(wall, usage.ru_utime + usage.ru_stime, int(memory.read_text()) / 1024)


def median(measure, runs=None):
    return Cost(*map(statistics.median, zip(*(measure() for _ in range(runs or options.runs)))))


def timed(*command, runs=None, **variables):
    return median(lambda: once(*command, **variables), runs)


def peer(name, cases, latency, **variables):
    if not options.peers:
        return None
    line = subprocess.check_output([options.peers / "run.sh", name, str(cases), str(latency)], env=os.environ | variables)
    result = json.loads(line)
    return name, Cost(result["wall_s"], result["cpu_s"], result["rss_mib"])


def python_chain(*arguments):
    return Path(os.environ["PEERS_DIR"]) / "ref/bin/python", options.peers / "chain.py", *arguments


def row(job, ours, other=None, by="wall"):
    beside = f"{other[0]}: {other[1]} | {getattr(other[1], by) / getattr(ours, by):.3g} ({by})" if other else " | "
    print(f"| {job} | {ours} | {beside} |", flush=True)


@contextlib.contextmanager
def mock(latency):
    script = options.peers / "mock_judge.py" if options.peers else ROOT / "bench/mock.py"
    server = subprocess.Popen([sys.executable, script, "--port", str(PORT), "--latency-ms", str(latency)])
    try:
        while server.poll() is None and socket.socket().connect_ex(("127.0.0.1", PORT)):
            time.sleep(0.05)
        yield
    finally:
        server.kill()
        server.wait()


def cases(count):
    """Writes cases.jsonl: distinct claims of 100 bytes, each with 1 KiB of evidence."""
    with open(WORK / "cases.jsonl", "w") as out:
        if options.peers:
            return subprocess.check_call([sys.executable, options.peers / "make_cases.py", str(count)], stdout=out)
        for n in range(count):
            log = "".join(f"test module_{n}::case_{k} ... ok\n" for k in range(40))
            print(json.dumps({"id": f"case-{n}", "claim": f"Fixed module {n}.".ljust(100, "."), "evidence": log[:1024]}), file=out)


def write_crate():
    """A user's crate, in the default debug profile."""
    (WORK / "tests").mkdir(parents=True, exist_ok=True)
    gate = f'#[phionyx_eval_test::judged(rubric = "{RUBRIC}", cases = "cases.jsonl"%s)]\n'
    gate += "fn gate(case: phionyx_eval_test::Case) -> phionyx_eval_test::Case { case }\n"
    body = '(format!("Fixed module {n}."), format!("test module_{n} ... ok"))'
    judged = f'#[phionyx_eval_test::judged(rubric = "{RUBRIC}")]\nfn t{{n}}() -> (String, String) {{{{ {body} }}}}\n'
    plain = f"#[test]\nfn t{{n}}() {{{{ let (claim, evidence) = {body}; assert_ne!(claim, evidence); }}}}\n"
    files = {
        "Cargo.toml": f"[package]\nname = 'bench'\nedition = '2024'\n[dev-dependencies]\nphionyx-eval-test.path = '{ROOT}/phionyx-eval-test'\n[workspace]\n"
        # As for a git dependency.
        "[profile.dev.package.'*']\nincremental = false\n",
        "phionyx-eval.toml": f"[judge]\nprovider = 'openai'\nmodel = 'mock'\nbase_url = 'http://127.0.0.1:{PORT}/v1'\n",
        "tests/gate.rs": gate % "",
        "tests/snapshot.rs": gate % ", snapshot",
        "tests/judged.rs": "".join(judged.format(n=n) for n in range(200)),
        "tests/plain.rs": "".join(plain.format(n=n) for n in range(200)),
    }
    for name, text in files.items():
        (WORK / name).write_text(text)
    shutil.copy(ROOT / "Cargo.lock", WORK)


def binary(test):
    output = subprocess.check_output(["cargo", "test", "-q", "--no-run", "--test", test, "--message-format=json"], cwd=WORK, env=ENV)
    return next(path for line in output.splitlines() if (path := json.loads(line).get("executable")))


def build():
    tree = subprocess.check_output(["cargo", "tree", "-e", "normal,build,dev", "--prefix", "none"], cwd=WORK, text=True)
    crates = {tuple(line.split()[:2]) for line in tree.splitlines()}
    subprocess.check_call(["cargo", "clean", "-q"], cwd=WORK, env=ENV)
    row(f"Cold debug build ({len(crates) - 1} crates)", once("cargo", "test", "--no-run", "--test", "gate"))

    def compile_time(test, afresh):
        (WORK / f"tests/{test}.rs").touch()
        if afresh:
            shutil.rmtree(WORK / "target/debug/incremental", ignore_errors=True)
        return once("cargo", "test", "--no-run", "--test", test)

    binary("plain"), binary("judged")
    for job, afresh in (("Compile 200 judged functions", True), ("The same unchanged, which is mostly linking", False)):
        ours, plain = (median(lambda: compile_time(test, afresh)) for test in ("judged", "plain"))
        row(job, ours, ("200 plain", plain))


def macro():
    gate, live = binary("gate"), {"PHIONYX_EVAL_MODE": "live"}

    def recording():
        shutil.rmtree(WORK / "tests/judgments", ignore_errors=True)
        return once(gate)

    with mock(0):
        cases(1)
        row("1 case, debug test binary", median(recording), peer("deepeval", 1, 0))
        cases(1000)
        row("1,000 cases, debug test binary, recording", median(recording), peer("deepeval", 1000, 0))
        row("1,000 cases replayed", timed(gate, CI="true"), peer("promptfoo", 1000, 0, CACHE="1"))
        pinned = {"PHIONYX_EVAL_TRUSTED_KEYS": KEY, "PHIONYX_EVAL_SIGNING_KEY": "07" * 32}
        row("1,000 cases replayed, checking each signature", timed(gate, CI="true", **pinned))
        once(binary("snapshot"), INSTA_UPDATE="always")
        row("1,000 cases replayed, with a snapshot", timed(binary("snapshot"), CI="true"))
        cases(10_000)
        row("10,000 cases, debug test binary, recording", recording())
        row("10,000 cases replayed", once(gate, CI="true"))
    with mock(500):
        cases(200)
        slow_peer = peer("pydantic-evals", 200, 500)
        row("200 cases at 500 ms, debug test binary", median(recording), slow_peer)
        binary("judged")
        row("200 judged functions at 500 ms, `phionyx-eval test`", timed(COMMAND, "test", "--test", "judged", **live), slow_peer)


def judge(count, **variables):
    cases(count)
    return once(COMMAND, "judge", "--rubric", RUBRIC, "--cases", "cases.jsonl", **variables)


def command():
    with mock(0):
        row("`judge`, 1 case", median(lambda: judge(1)), peer("phionyx-eval", 1, 0))
        row("`judge`, 1,000 cases", median(lambda: judge(1000)), peer("phionyx-eval", 1000, 0), by="cpu")
        small = median(lambda: judge(10_000))
        row("`judge`, 10,000 cases", small)
        row("`judge`, 100,000 cases", judge(100_000, PHIONYX_EVAL_RUN="large"), ("10,000 cases", small))
        judge(100, PHIONYX_EVAL_RUN="small")
    for size, run in (("100", "small"), ("100,000", "large")):
        verify = timed(COMMAND, "verify", run, runs=1)
        row(f"`verify`, {size} judgments", verify)
        for form in ("text", "html", "junit", "json"):
            row(f"`report --format {form}`, {size}", timed(COMMAND, "report", run, "--format", form, "--out", "report", runs=1), ("`verify`", verify))
        row(f"`diff`, {size} each", timed(COMMAND, "diff", run, run, runs=1))


def chains():
    for count in (100, 20_000):
        once(sys.executable, ROOT / "bench/make_trace.py", "trace.json", str(count))
        theirs = options.peers and ("Python", timed(*python_chain("import", "trace.json", "theirs.jsonl")))
        row(f"`import`, {count:,} observations", timed(COMMAND, "import", "trace.json", "--out", "ours.jsonl", "--force"), theirs)
    if options.peers:
        for count in (50_000, 500_000):
            if not (WORK / f"{count}.jsonl").exists():  # they take minutes to make
                once(*python_chain("make", str(count), f"{count}.jsonl"))
        theirs = timed(*python_chain("verify", "50000.jsonl", KEY))
        row("`verify`, Python's 50,000 envelopes", timed(COMMAND, "verify", "50000.jsonl", "--key", KEY), ("Python", theirs))
        row("`verify`, Python's 500,000 envelopes", once(COMMAND, "verify", "500000.jsonl", "--key", KEY))


GROUPS = {group.__name__: group for group in (build, macro, command, chains)}
parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--peers", type=lambda path: Path(path).resolve())
parser.add_argument("--work", type=lambda path: Path(path).resolve(), help="a scratch folder to keep between runs")
parser.add_argument("--runs", type=int, default=3, help="how many runs each median takes")
parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
options = parser.parse_args()

subprocess.check_call(["cargo", "build", "-q", "--release", "-p", "phionyx-eval-cli", "--target-dir", ROOT / "target"], cwd=ROOT)
with tempfile.TemporaryDirectory() as scratch, socket.socket() as probe:
    probe.bind(("127.0.0.1", 0))
    WORK, PORT = options.work or Path(scratch), probe.getsockname()[1]
    probe.close()
    ENV = {name: value for name, value in os.environ.items() if name not in ("CI", "CARGO_TARGET_DIR") and not name.startswith("PHIONYX_")}
    ENV["PHIONYX_EVAL_SIGNING_KEY"] = bytes(range(32)).hex()
    write_crate()
    shutil.rmtree(WORK / "target/phionyx-eval", ignore_errors=True)
    print("| Job | phionyx-eval | Beside | Theirs over ours |\n|---|---|---|---|")
    for name in options.groups or GROUPS:
        GROUPS[name]()
