"""fit.py DATA: prints the two sums in reasoning/calibration.rs. Needs scikit-learn.

DATA is the folder of labelled sets. Only their tuning halves and cases/tuning.jsonl are used.
"""
import sys
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from common import HERE, SETS, is_tuning, probe, read

PROSE = ["entailment", "coverage", "length", "missing_names"]
TOOL = ["entailment", "contradiction", "confirmed", "troubled"]
# On a tool's output the pass mark is raised until this share of all false agent claims gets through.
FALSE_PASSES = 0.02
# On prose it is raised by these log-odds, since a false pass is the worse mistake.
PROSE_MARGIN = 0.1


def fit(rows, results, from_tool, names):
    """A logistic regression on each case's weakest statement, where no exact check decided the case."""
    inputs, labels = [], []
    for row, result in zip(rows, results):
        signals = [finding["signals"] for finding in result["findings"]]
        if signals and all(signals):
            weakest = min(signals, key=lambda signal: signal["entailment"])
            if weakest["from_tool"] == from_tool:
                inputs.append([weakest[name] for name in names])
                labels.append(row["label"] == "pass")
    model = LogisticRegression(C=3, max_iter=1000).fit(inputs, labels)
    false_scores = np.sort(model.decision_function(inputs)[~np.array(labels)])
    return model.intercept_[0], model.coef_[0], false_scores


def show(title, bias, weights, names):
    terms = "".join(f" {'-' if w < 0 else '+'} {abs(w):.2f} * self.{name}" for w, name in zip(weights, names))
    print(f"{title}: {bias:.2f}{terms}")


def main(data):
    rows = [row for name in SETS for row in read(data / f"{name}.jsonl") if is_tuning(row)]
    rows += read(HERE / "cases/tuning.jsonl")
    _, results = probe(rows)

    bias, weights, false_scores = fit(rows, results, True, TOOL)
    allowed = int(FALSE_PASSES * sum("kind" in row and row["label"] == "fail" for row in rows))
    show("tool", bias - false_scores[-allowed - 1] - 0.05, weights, TOOL)
    bias, weights, _ = fit(rows, results, False, PROSE)
    show("prose", bias - PROSE_MARGIN, weights, PROSE)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
