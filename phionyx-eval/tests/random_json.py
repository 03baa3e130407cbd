"""random_json.py N: seeded random documents, each on a line, followed by its canonical form."""
import json
import math
import random
import struct
import sys

rng = random.Random(2027)
RANGES = [(0, 0x7F), (0x20, 0x7E), (0x80, 0xD7FF), (0xE000, 0xFFFF), (0x10000, 0x10FFFF)]


def text():
    return "".join(chr(rng.randint(*rng.choice(RANGES))) for _ in range(rng.randrange(6)))


def number():
    bits = struct.unpack("d", rng.randbytes(8))[0]
    return rng.choice([
        repr(bits if math.isfinite(bits) else -0.0),
        repr(rng.random()),
        f"{rng.randrange(1000)}.{rng.randrange(1000):03}{rng.choice('eE')}{rng.randint(-25, 25):+}",
        f"0.{rng.getrandbits(100)}",
        str(rng.getrandbits(rng.randint(1, 120)) * rng.choice([1, -1])),
    ])


def document(depth):
    kind = rng.randrange(6 if depth else 4)
    if kind == 4:
        return "[" + ", ".join(document(depth - 1) for _ in range(rng.randrange(5))) + "]"
    if kind == 5:
        keys = dict.fromkeys(text() for _ in range(rng.randrange(5)))
        return "{" + ", ".join(f"{json.dumps(key)}: {document(depth - 1)}" for key in keys) + "}"
    if kind == 0:
        return json.dumps(rng.choice([None, True, False, text(), text()]), ensure_ascii=rng.random() < 0.5)
    return number() if kind < 3 else json.dumps(text(), ensure_ascii=False)


sys.stdout.reconfigure(encoding="utf-8", newline="\n")
for _ in range(int(sys.argv[1])):
    source = "[" + document(3) + "," + document(3) + "]"
    print(source)
    print(json.dumps(json.loads(source), sort_keys=True, separators=(",", ":")))
