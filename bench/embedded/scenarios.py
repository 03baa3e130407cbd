"""scenarios.py FILE...: checks files of scenarios, and counts their labels.

A scenario is two versions of some evidence, and claims that are each labelled against both:

    @@ kind
    first version
    @@ or
    second version
    @@ claims
    +- A claim that the first supports and the second contradicts.
    ?+ A claim that the first does not show and the second supports.\\nIts second line.

Since most claims are true of one version only, the wording of a claim says little about its label.
"""
import re
import sys
from collections import Counter
from pathlib import Path

RELATIONS = {"+": "supported", "?": "not shown", "-": "contradicted"}
SCENARIO = re.compile(r"(\w+)\n(.+?)\n@@ or\n(.+?)\n@@ claims\n((?:[-+?]{2} [^\n]+\n+)+)", re.DOTALL)


def read(path):
    """One row for each claim and version. The rows of a scenario share a `group`."""
    path = Path(path)
    blocks = re.split(r"(?m)^@@ (?!or$|claims$)(?=\w+$)", path.read_text(encoding="utf-8") + "\n")[1:]
    for number, block in enumerate(blocks, 1):
        found = SCENARIO.fullmatch(block)
        if not found:
            sys.exit(f"{path}: scenario {number} is malformed:\n{block}")
        kind, *versions, claims = found.groups()
        group = f"{path.stem}-{number}"
        for index, line in enumerate(filter(None, claims.split("\n"))):
            for letter, mark, evidence in zip("ab", line, versions):
                yield {
                    "id": f"{group}-{index}{letter}",
                    "group": group,
                    "kind": kind,
                    "claim": line[3:].replace("\\n", "\n"),
                    "evidence": evidence,
                    "label": "pass" if mark == "+" else "fail",
                    "relation": RELATIONS[mark],
                }


if __name__ == "__main__":
    for name in sys.argv[1:]:
        rows = list(read(name))
        print(name, len({row["group"] for row in rows}), "scenarios", dict(Counter(row["relation"] for row in rows)))
