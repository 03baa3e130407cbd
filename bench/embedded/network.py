"""The judge's network in PyTorch, with a low-rank adapter (Hu et al., arXiv:2106.09685) to train.

It mirrors `network/` in the command, and trains faster on a processor than the stock class does.
"""
import math

import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tokenizers import Tokenizer

MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
HEAD_WIDTH, BUCKETS, FARTHEST = 64, 256, 511
ADAPTED = [f"attention.self.{part}_proj" for part in ("query", "key", "value")]
ADAPTED += ["attention.output.dense", "intermediate.dense", "output.dense"]


def table_rows(distances):
    near, size = BUCKETS // 2, distances.abs()
    far = torch.ceil(torch.log(size.clamp(min=1) / near) / math.log(FARTHEST / near) * (near - 1)) + near
    return (torch.where(size > near, far.long(), size) * distances.sign() + BUCKETS).clamp(0, 2 * BUCKETS - 1)


class Network:
    def __init__(self, rank, first_adapted):
        self.tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        weights = load_file(hf_hub_download(MODEL, "model.safetensors"))
        self.weights = {name: tensor.bfloat16() for name, tensor in weights.items()}
        depth = sum(name.endswith("intermediate.dense.bias") for name in weights)
        self.layers = [f"deberta.encoder.layer.{index}" for index in range(depth)]
        self.adapter = {}
        for name in [f"{layer}.{part}" for layer in self.layers[first_adapted:] for part in ADAPTED] + ["pooler.dense"]:
            outputs, inputs = self.weights[f"{name}.weight"].shape
            self.adapter[f"{name}.down"] = (torch.randn(rank, inputs) / math.sqrt(inputs)).requires_grad_()
            self.adapter[f"{name}.up"] = torch.zeros(outputs, rank, requires_grad=True)

    def encode(self, premise, hypothesis):
        return self.tokenizer.encode(premise, hypothesis).ids

    def dense(self, name, rows):
        flat = rows.reshape(-1, rows.shape[-1])
        output = F.linear(flat, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])
        if f"{name}.up" in self.adapter:
            down, up = (self.adapter[f"{name}.{part}"].bfloat16() for part in ("down", "up"))
            output = output.addmm_(F.linear(flat, down), up.T)
        return output.view(*rows.shape[:-1], -1)

    def norm(self, name, rows):
        gain, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return F.layer_norm(rows, gain.shape, gain, bias, 1e-7)

    def attention(self, name, states, wanted, positions, rows, padding):
        def heads(part, inputs):
            return self.dense(f"{name}.{part}_proj", inputs).unflatten(-1, (-1, HEAD_WIDTH)).transpose(-2, -3)

        queries, keys, values = heads("query", states[:, :wanted]), heads("key", states), heads("value", states)
        by_query = queries @ heads("key", positions).mT
        by_key = keys @ heads("query", positions).mT
        scores = queries @ keys.mT
        scores = scores + by_query.gather(-1, rows[:wanted].expand_as(scores))
        scores = scores + by_key.gather(-1, rows[:wanted].T.expand_as(scores.mT)).mT
        weights = torch.add(padding, scores, alpha=(3 * HEAD_WIDTH) ** -0.5).softmax(-1)
        return (weights @ values).transpose(1, 2).flatten(2)

    def __call__(self, sequences):
        """Logits for entailment, neutrality and contradiction."""
        length = -(-max(map(len, sequences)) // 8) * 8
        tokens = torch.tensor([ids + [0] * (length - len(ids)) for ids in sequences])
        padding = torch.where(tokens == 0, -1e4, 0.0).bfloat16()[:, None, None]
        rows = table_rows(torch.arange(length)[:, None] - torch.arange(length))
        positions = self.norm("deberta.encoder", self.weights["deberta.encoder.rel_embeddings.weight"])
        positions, rows = positions[rows.min() : rows.max() + 1], rows - rows.min()
        states = self.norm("deberta.embeddings", self.weights["deberta.embeddings.word_embeddings.weight"][tokens])
        for layer in self.layers:
            wanted = 1 if layer == self.layers[-1] else length
            gathered = self.attention(f"{layer}.attention.self", states, wanted, positions, rows, padding)
            merged = self.dense(f"{layer}.attention.output.dense", gathered) + states[:, :wanted]
            merged = self.norm(f"{layer}.attention.output", merged)
            expanded = F.gelu(self.dense(f"{layer}.intermediate.dense", merged))
            states = self.norm(f"{layer}.output", self.dense(f"{layer}.output.dense", expanded) + merged)
        return self.dense("classifier", F.gelu(self.dense("pooler.dense", states[:, 0]))).float()
