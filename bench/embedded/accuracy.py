"""accuracy.py DATA: the embedded judge's accuracy on the labelled sets in DATA and in cases/."""
import sys
from pathlib import Path

from common import HERE, SETS, is_tuning, probe, read


def summary(judged):
    def passed(label):
        verdicts = [result["score"] >= 7 for row, result in judged if row["label"] == label]
        return sum(verdicts), len(verdicts)

    (kept, true), (missed, false) = passed("pass"), passed("fail")
    balanced = (kept / true + 1 - missed / false) / 2
    return f"balanced accuracy {balanced:.1%}, false passes {missed}/{false}, true passes {kept}/{true}"


def judge(path):
    rows = read(path)
    return list(zip(rows, probe(rows)[1]))


def main(data):
    for name in SETS:
        judged = judge(data / f"{name}.jsonl")
        print(f"{name}, held out: {summary([pair for pair in judged if not is_tuning(pair[0])])}")
        print(f"{name}, all: {summary(judged)}", flush=True)
    for path in sorted(HERE.glob("cases/*")):
        judged = judge(path)
        print(f"{path.stem}: {summary(judged)}")
        if path.stem == "unseen":
            print(f"unseen, held out: {summary([pair for pair in judged if not is_tuning(pair[0])])}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
