"""Record what transformers computes in float32 on a published model's weights.

Run it in this folder, with the model's name on the hub. It writes a file in
the repository's testdata/reference, which published_test.go reads.
"""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import torch
import transformers
from answers import answer, pinned_date

QUESTION = "The nurse met a man, aged 78, who was late.\nWho was late?\nA. The nurse\nB. The man"
PROMPTS = [
    (QUESTION + "\nAnswer:", [" The man", " A"]),
    ("Jose\u0301 Muñoz  and 王秀英 don't agree:\n\n    the capital of France is", [" Paris", " not Rome"]),
]


def main(name: str) -> None:
    torch.set_grad_enabled(False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
    prompts = list(PROMPTS)
    if tokenizer.chat_template:
        with pinned_date():
            chat = tokenizer.apply_chat_template(
                [{"role": "user", "content": QUESTION}],
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,
            )
        prompts.append((chat, ["B", "A"]))

    count = model.config.num_hidden_layers
    cases = []
    for prompt, continuations in prompts:
        case = answer(model, tokenizer, prompt, continuations, [0, count // 2, count - 1])
        ids = model.generate(torch.tensor([case.tokens]), max_new_tokens=8, do_sample=False, use_cache=True)
        greedy = tokenizer.decode(
            ids[0, len(case.tokens) :], skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        cases.append(asdict(case) | {"greedy_8": greedy})
    made_with = f"transformers {transformers.__version__}, float32"
    file = Path("../../testdata/reference") / f"{Path(name).name}.json"
    file.write_text(json.dumps({"model": name, "made_with": made_with, "cases": cases}) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
