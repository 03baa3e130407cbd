"""Writes one made-up Langfuse trace, in the shape of `GET /api/public/traces/{id}`, for timing imports.

Usage: make_trace.py OUT [OBSERVATIONS]

The default of 20,000 observations gives about 51 MB. The same arguments give the same bytes.
"""
import json
import random
import sys
from datetime import datetime, timedelta

TRACE_ID = "5b8efff798038103d269b633813fc60c"
START = datetime(2026, 9, 1, 10)
WORDS = 'order refund ledger customer invoice "paid" shipped €42.50 warehouse total\n status café delayed the of'.split(" ")


def at(milliseconds):
    return (START + timedelta(milliseconds=milliseconds)).isoformat(timespec="milliseconds") + "Z"


def prose(rng, words):
    return " ".join(rng.choices(WORDS, k=words))


def observation(rng, number):
    kind = ("SPAN", "GENERATION", "TOOL", "RETRIEVER")[number % 4]
    is_model = kind == "GENERATION"
    start, length = 50 * number, rng.randint(5, 4000)
    tokens_in, tokens_out = (rng.randint(100, 4000), rng.randint(10, 900)) if is_model else (0, 0)
    usage = {"input": tokens_in, "output": tokens_out, "total": tokens_in + tokens_out}
    cost = {"input": tokens_in * 1.4e-07, "output": tokens_out * 2.8e-07}
    if is_model:
        given = [{"role": "system", "content": prose(rng, 50)}, {"role": "user", "content": prose(rng, 50)}]
        result = {"role": "assistant", "content": prose(rng, 50)}
    else:
        given = {"query": prose(rng, 45), "limit": 5}
        result = {"rows": [{"id": rng.randint(1, 10**6), "note": prose(rng, 25)} for _ in range(4)]}
    return {
        "id": f"{number:016x}", "traceId": TRACE_ID, "projectId": "bench", "environment": "default",
        "parentObservationId": f"{rng.randrange(number):016x}" if number else None,
        "type": kind, "name": f"{kind.lower()}-{number % 50}", "level": "DEFAULT", "statusMessage": None,
        "startTime": at(start), "endTime": at(start + length), "completionStartTime": None,
        "createdAt": at(start + 5000), "updatedAt": at(start + 5000), "version": None,
        "input": given, "output": result,
        "metadata": {"step": number, "resourceAttributes": {"service.name": "shop", "telemetry.sdk.language": "python"},
                     "scope": {"name": "langfuse-sdk", "version": "4.14.2"}},
        "model": "m-1" if is_model else None, "modelId": None,
        "modelParameters": {"temperature": 0.2} if is_model else None,
        "promptId": None, "promptName": None, "promptVersion": None,
        "latency": length / 1000, "timeToFirstToken": None,
        "usage": {**usage, "unit": "TOKENS"}, "usageDetails": usage, "unit": "TOKENS",
        "promptTokens": tokens_in, "completionTokens": tokens_out, "totalTokens": usage["total"],
        "costDetails": cost, "inputPrice": 1.4e-07, "outputPrice": 2.8e-07, "totalPrice": None,
        "calculatedInputCost": cost["input"], "calculatedOutputCost": cost["output"],
        "calculatedTotalCost": sum(cost.values()), "usagePricingTierId": None, "usagePricingTierName": None,
    }


def main(path, count="20000"):
    rng = random.Random(0)
    trace = {
        "id": TRACE_ID, "name": "bench", "timestamp": at(0), "createdAt": at(0), "updatedAt": at(50 * int(count)),
        "input": "Refund order 1187", "output": "Order 1187 was refunded.", "tags": [], "scores": [],
        "observations": [observation(rng, number) for number in range(int(count))],
    }
    with open(path, "w", encoding="utf-8") as out:
        out.write(json.dumps(trace))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
