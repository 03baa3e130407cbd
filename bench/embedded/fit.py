"""fit.py DATA: prints the two sums in reasoning/calibration.rs. Needs scikit-learn.

DATA is the folder of labelled sets. The fit sees only their tuning halves, cases/tuning.jsonl, and the
agent claims in the tenth of training/ that the adapter did not learn from.
"""
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from common import HERE, SETS, is_tuning, probe, read, training_rows

PROSE = ["entailment", "coverage", "length", "missing_names", "missing_figure"]
TOOL = ["entailment", "troubled", "disputed", "missing_figure"]
# Agent claims outnumber the other rows and should not outvote them. On prose, their false passes count thrice.
AGENT_WEIGHT, FALSE_AGENT_PROSE = 0.35, 3
# On a tool's output the pass mark is raised until this share of the false claims gets through.
FALSE_PASSES = 0.05
# On prose it is raised by these log-odds, since a false pass is the worse mistake.
PROSE_MARGIN = 0.2


def fit(rows, results, from_tool, names):
    """A logistic regression on each case's weakest statement, where no exact check decided the case."""
    inputs, labels, weights = [], [], []
    for row, result in zip(rows, results):
        signals = [finding["signals"] for finding in result["findings"]]
        if signals and all(signals):
            weakest = min(signals, key=lambda signal: signal["entailment"])
            if weakest["from_tool"] == from_tool:
                inputs.append([weakest[name] for name in names])
                labels.append(row["label"] == "pass")
                is_costly = "kind" in row and row["label"] == "fail" and not from_tool
                weights.append(row["weight"] * (FALSE_AGENT_PROSE if is_costly else 1))
    model = LogisticRegression(C=3, max_iter=1000).fit(inputs, labels, weights)
    return model.intercept_[0], model.coef_[0], model.decision_function(inputs)[~np.array(labels)]


def show(title, bias, weights, names):
    terms = "".join(f" {'-' if w < 0 else '+'} {abs(w):.2f} * self.{name}" for w, name in zip(weights, names))
    print(f"{title}: {bias:.2f}{terms}")


def main(data):
    agent, *public = ([row for row in read(data / f"{name}.jsonl") if is_tuning(row)] for name in SETS)
    agent += read(HERE / "cases/tuning.jsonl")
    agent += [row for row in training_rows(True) if row["kind"] not in ("citation", "chat", "snippet", "reply")]
    rows = [{**row, "weight": AGENT_WEIGHT} for row in agent]
    for half in public:
        # The measure is balanced accuracy, so each label gets half of a set's weight.
        counts = Counter(row["label"] for row in half)
        rows += [{**row, "weight": len(half) / 2 / counts[row["label"]]} for row in half]
    _, results = probe(rows)

    bias, weights, false_scores = fit(rows, results, True, TOOL)
    show("tool", bias - np.quantile(false_scores, 1 - FALSE_PASSES), weights, TOOL)
    bias, weights, _ = fit(rows, results, False, PROSE)
    show("prose", bias - PROSE_MARGIN, weights, PROSE)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
