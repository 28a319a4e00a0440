"""Prints the seconds that PyTorch takes on the GPU for a product of halves, and for attention."""

import statistics
import sys
from collections.abc import Callable

import torch


def seconds(work: Callable[[], object], count: int = 64) -> float:
    def one_round() -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        for _ in range(count):
            work()
        end.record()
        end.synchronize()
        return start.elapsed_time(end) / 1000 / count

    one_round()
    return statistics.median(one_round() for _ in range(5))


def halves(*shape: int) -> torch.Tensor:
    return torch.rand(*shape, device="cuda", dtype=torch.half) - 0.5


rows, depth, tokens, heads, length, width = map(int, sys.argv[1:])
weights, inputs = halves(rows, depth), halves(tokens, depth)
query, key, value = (halves(1, count, length, width) for count in (heads, heads // 4, heads // 4))
print(seconds(lambda: inputs @ weights.T))
print(seconds(lambda: torch.nn.functional.scaled_dot_product_attention(query, key, value, enable_gqa=True)))
