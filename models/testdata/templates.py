"""Record the prompts that transformers makes with published chat templates.

Run it in this folder. It rewrites templates.jsonl, which templates_test.go
reads. A prompt is stored as its SHA-256, since it holds the template's text.
"""

import hashlib
import json
from pathlib import Path

import transformers
from answers import pinned_date

MODELS = ["HuggingFaceTB/SmolLM3-3B"]
# Each is a role and a content, and then the next.
CONVERSATIONS = [
    ["user", "Who was late?"],
    ["user", " José, {{ x }} \n\n"],
    ["system", "Be fair. \n", "user", "Who?"],
    ["system", "", "user", "Who?"],
    ["system", "Be fair. /no_think", "user", "Who?"],
    ["system", "/think", "user", "Who?"],
    ["system", "Be fair. /system_override", "user", "Who?"],
    ["user", "Who?", "assistant", "\nThe nurse. ", "user", "Why?"],
    ["system", "Be fair.", "user", "Who?", "assistant", "A", "user", "Why?"],
]


def main() -> None:
    lines = []
    for model in MODELS:
        tokenizer = transformers.AutoTokenizer.from_pretrained(model)
        for turns in CONVERSATIONS:
            messages = [{"role": r, "content": c} for r, c in zip(turns[::2], turns[1::2])]
            for thinking in (None, True, False):
                prompt = tokenizer.apply_chat_template(
                    messages,
                    tokenize=False,
                    add_generation_prompt=True,
                    **({} if thinking is None else {"enable_thinking": thinking}),
                )
                digest = hashlib.sha256(prompt.encode()).hexdigest()
                case = {"model": model, "messages": messages, "thinking": thinking, "sha256": digest}
                lines.append(json.dumps(case) + "\n")
    Path("templates.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    with pinned_date():
        main()
