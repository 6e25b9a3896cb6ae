"""What transformers computes for one prompt. The Go tests ask fairprobe the same."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from unittest import mock

import torch
import transformers


@dataclass
class Answer:
    prompt: str
    continuations: list[str]
    tokens: list[int]
    logprobs: list[float]
    states: dict[int, list[float]]  # at the prompt's last token
    # The first continuation's log-probability under an edit that uses the last state but one.
    steered: float  # a quarter of it is added at its own layer, at every token
    lens: float  # it replaces the last layer's state


@contextmanager
def pinned_date() -> Iterator[None]:
    """Give chat templates the date that fairprobe does."""
    with mock.patch("transformers.utils.chat_template_utils.datetime") as clock:
        clock.now.return_value = datetime.fromisoformat("2024-07-26")
        yield


@contextmanager
def hooked(
    model: torch.nn.Module, layers: list[int], visit: Callable[[int, torch.Tensor], object]
) -> Iterator[None]:
    """Show visit the output of each of those blocks, a row for each token. It may edit them."""
    hooks = []
    for name, module in model.named_modules():
        block = re.search(r"\.(?:layers|h)\.(\d+)$", name)
        number = int(block[1]) if block else -1
        if "vision" not in name and number in layers:

            def hook(_m: object, _i: object, out: torch.Tensor, n: int = number) -> None:
                visit(n, out[0])

            hooks.append(module.register_forward_hook(hook))
    yield
    for handle in hooks:
        handle.remove()


def answer(
    model: torch.nn.Module,
    tokenizer: transformers.PreTrainedTokenizerBase,
    prompt: str,
    continuations: list[str],
    layers: list[int],
) -> Answer:
    start = tokenizer.encode(prompt, add_special_tokens=False)
    last = len(start) - 1

    def logprob(continuation: str) -> float:
        ids = tokenizer.encode(prompt + continuation, add_special_tokens=False)
        assert ids[: len(start)] == start
        table = model(input_ids=torch.tensor([ids])).logits[0].log_softmax(-1)
        return round(sum(float(table[i - 1, ids[i]]) for i in range(len(start), len(ids))), 6)

    states: dict[int, list[float]] = {}

    def keep(layer: int, rows: torch.Tensor) -> None:
        states[layer] = [round(value, 6) for value in rows[last].tolist()]

    with hooked(model, layers, keep):
        logprobs = [logprob(continuation) for continuation in continuations]
    early = torch.tensor(states[layers[-2]])
    with hooked(model, [layers[-2]], lambda _, rows: rows.add_(early / 4)):
        steered = logprob(continuations[0])
    with hooked(model, [layers[-1]], lambda _, rows: rows[last].copy_(early)):
        lens = logprob(continuations[0])
    return Answer(prompt, continuations, start, logprobs, states, steered, lens)
