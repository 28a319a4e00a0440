"""Continues a prompt with the likeliest tokens, through mlx-lm on MLX's default device. It prints as generate.c does."""

import sys
import time

# The tokeniser would import PyTorch, which takes no part.
sys.modules["torch"] = None  # type: ignore[assignment]

import mlx.core as mx
from mlx_lm import load
from mlx_lm.generate import generate_step

PROMPT, TOKENS = 64, 16
TEXT = (
    "A lighthouse keeper wrote in her diary every night. She noted the wind, the ships that passed, and the birds that "
    "rested on the rail. One winter a storm lasted for nine days, and the supply boat could not come. On the tenth "
    "morning she climbed the stairs, cleaned the great lens, looked out over the grey water, and saw a small boat with no sail."
)

weights, back_end, rounds = sys.argv[1:]
assert (mx.default_device() == mx.gpu) == (back_end == "metal")
model, tokenizer = load(weights)
# In bfloat16 the two back ends round differently, which is enough to choose another token.
model.set_dtype(mx.float32)
prompt = mx.array(tokenizer.encode(TEXT)[:PROMPT])
assert prompt.size == PROMPT
for _ in range(int(rounds)):
    start, steps = time.perf_counter(), generate_step(prompt, model, max_tokens=1 + TOKENS)
    answer = [next(steps)[0]]
    middle = time.perf_counter()
    answer += [token for token, _ in steps]
    print(middle - start, (time.perf_counter() - middle) / TOKENS)
print(tokenizer.decode(answer))
