"""train.py OUT: trains the embedded judge's adapter on training/, and writes it to OUT.

The model learns from the very premises that the judge will give it, so train again after changing
how evidence is restated. Needs torch, safetensors, tokenizers and huggingface_hub.
"""
import random
import sys
import time
from dataclasses import dataclass

import torch
from safetensors.torch import save_file

from common import probe, training_rows
from network import Network

RANK, FIRST_ADAPTED_LAYER = 8, 2
LEARNING_RATE, WARM_UP_STEPS, DECAY_STEPS = 9e-4, 80, 3400
# Further passes learn the rows by heart. The result is the mean of the passes, drawn a little towards
# the model as it came, which keeps it better on prose.
PASSES, STRENGTH = 3, 0.8
STATEMENTS_IN_A_BATCH = 16
# Telling a contradiction from a gap only words the rationale, so it counts for less than the verdict.
RELATION_WEIGHT = 0.3
# Twins whose verdicts both cost less than this are learnt, and only a share of them is seen in the next pass.
LEARNT, REVISED = 0.1, 0.3


@dataclass
class Example:
    statements: list
    relation: str
    last_cost: float = float("inf")


def twins(network, rows):
    """Each claim against both versions of its evidence, as two examples."""
    examples = []
    for row, result in zip(rows, probe(rows, "--no-model")[1]):
        asked = [(finding["premise"], finding["statement"]) for finding in result["findings"]]
        is_whole = all(premise for premise, _ in asked)
        examples.append(Example([network.encode(*pair) for pair in asked] if is_whole else [], row["relation"]))
    return [pair for pair in zip(examples[::2], examples[1::2]) if all(one.statements for one in pair)]


def batches(pairs):
    """Batches of similar lengths, in random order. Twins stay together, so a step sees what sets them apart."""
    def length(pair):
        return max(len(tokens) for one in pair for tokens in one.statements) * random.uniform(0.95, 1.05)

    result = [[]]
    for pair in sorted(pairs, key=length):
        if sum(len(one.statements) for one in result[-1]) >= STATEMENTS_IN_A_BATCH:
            result.append([])
        result[-1].extend(pair)
    return random.sample(result, len(result))


def loss(network, batch):
    """The batch's summed loss. A claim is true if all its statements are."""
    logits = network([tokens for one in batch for tokens in one.statements])
    total = 0
    for own, one in zip(logits.split([len(one.statements) for one in batch]), batch):
        entailed = own.log_softmax(-1)[:, 0]
        if one.relation == "supported":
            cost = -entailed.sum()
        else:
            cost = -torch.log(1e-6 - torch.expm1(entailed.sum()))
            total -= RELATION_WEIGHT * own[entailed.argmin(), 1:].log_softmax(-1)[int(one.relation == "contradicted")]
        one.last_cost = cost.item()
        total += cost
    return total


def summary(pairs):
    costs = torch.tensor([one.last_cost for pair in pairs for one in pair])
    return f"{(costs.neg().exp() > 0.5).float().mean():.1%} right, loss {costs.mean():.3f}"


def main(out):
    random.seed(0)
    torch.manual_seed(0)
    network = Network(RANK, FIRST_ADAPTED_LAYER)
    training, validation = (twins(network, training_rows(kept)) for kept in (False, True))
    optimiser = torch.optim.AdamW(network.adapter.values(), LEARNING_RATE, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / WARM_UP_STEPS, max(0, 1 - step / DECAY_STEPS))
    )
    start, mean = time.time(), dict.fromkeys(network.adapter, 0)
    for _ in range(PASSES):
        due = [pair for pair in training if max(one.last_cost for one in pair) > LEARNT or random.random() < REVISED]
        for batch in batches(due):
            (loss(network, batch) / STATEMENTS_IN_A_BATCH).backward()
            torch.nn.utils.clip_grad_norm_(network.adapter.values(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
            print(f"step {schedule.last_epoch}, {time.time() - start:.0f} s", end="\r", flush=True)
        with torch.no_grad():
            mean = {name: mean[name] + factor / PASSES for name, factor in network.adapter.items()}
            for batch in batches(validation):
                loss(network, batch)
        print(f"\ntraining: {summary(training)}; validation: {summary(validation)}", flush=True)
    save_file({name: (factor * (STRENGTH if name.endswith(".up") else 1)).half() for name, factor in mean.items()}, out)


if __name__ == "__main__":
    main(sys.argv[1])
