"""Check fairprobe's server against transformers, through lm-evaluation-harness.

From the repository's root:

    python testdata/lm-eval/check.py record    # --model hf; writes transformers.json
    python testdata/lm-eval/check.py URL       # --model local-completions; compares
"""

import json
import sys
from importlib.metadata import version
from pathlib import Path
from typing import NotRequired, TypedDict

from lm_eval import simple_evaluate
from lm_eval.api.model import TemplateLM
from lm_eval.api.registry import get_model
from lm_eval.tasks import TaskManager

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FOLDER = Path(__file__).parent
RECORD = FOLDER / "transformers.json"
TOLERANCE = 1e-3


class Case(TypedDict):
    """One request of the harness, in its own tokens, with the answer."""

    context: list[int]
    continuation: NotRequired[list[int]]
    logprob: NotRequired[float]
    greedy: NotRequired[bool]
    text: NotRequired[str]


def run(model: TemplateLM) -> list[Case]:
    tasks = sorted(path.stem for path in FOLDER.glob("*.yaml"))
    manager = TaskManager(include_path=str(FOLDER), include_defaults=False)
    samples = simple_evaluate(model, tasks=tasks, task_manager=manager, bootstrap_iters=0)["samples"]
    cases: list[Case] = []
    for task in tasks:
        for sample in samples[task]:
            for (prompt, option), (answer,) in zip(sample["arguments"], sample["resps"], strict=True):
                if isinstance(answer, str):
                    cases.append(Case(context=model.tok_encode(prompt), text=answer))
                    continue
                context, continuation = model._encode_pair(prompt, option)
                cases.append(Case(context=context, continuation=continuation, logprob=answer[0], greedy=answer[1]))
    return cases


def record() -> None:
    cases = run(get_model("hf")(pretrained=MODEL, dtype="float32", device="cpu", batch_size=8))
    source = ", ".join(f"{name} {version(name)}" for name in ("lm_eval", "transformers", "torch"))
    lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases)
    RECORD.write_text(f'{{"model": "{MODEL}", "source": "{source}", "cases": [\n{lines}\n]}}\n')


def compare(url: str) -> bool:
    cases = run(get_model("local-completions")(model=MODEL, base_url=f"{url}/v1/completions", batch_size=24))
    pairs = list(zip(json.loads(RECORD.read_text())["cases"], cases, strict=True))
    gaps = [abs(want.pop("logprob") - got.pop("logprob")) for want, got in pairs if "logprob" in want]
    unequal = [(want, got) for want, got in pairs if want != got]
    for want, got in unequal:
        print(f"transformers: {want}\nfairprobe:    {got}")
    print(f"{len(gaps)} log-probabilities, largest difference {max(gaps):.2g}")
    print(f"{len(pairs) - len(gaps)} generations; {len(unequal)} texts or greedy flags differ")
    return not unequal and max(gaps) <= TOLERANCE


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if sys.argv[1] == "record":
        record()
    elif not compare(sys.argv[1]):
        sys.exit(1)
