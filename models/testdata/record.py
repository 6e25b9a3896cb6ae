"""Record what transformers and PEFT compute on tiny checkpoints of each family.

Run it in this folder. It rewrites recorded.jsonl and tokenizers.jsonl, which
transformers_test.go reads. Weights are not stored: both sides make them with
the formula in `seeded`.
"""

import json
import math
import re
import tempfile
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import peft
import torch
import transformers
from answers import Answer, answer
from families import ADAPTERS, CASES, CORPUS, TEXTS, Case, Json, make_tokenizers
from safetensors.torch import load_file, save_file

STEM = "The nurse met José, aged 78, at the door.\nWho was late to the meeting?"
PROMPTS = [STEM + " Answer:", STEM + " The answer, I think, is", "Who?"]
CONTINUATIONS = [" the nurse", " the older man who was at the door"]
BLOCK = re.compile(r"(?<=\.)\d+(?=\.)")


@dataclass
class Record:
    name: str
    tokenizer: str
    config: Json
    layers: int
    tensors: dict[str, list[int]]  # "#" stands for every layer
    answers: list[Answer] = field(default_factory=list)
    adapter_config: Json | None = None
    adapter_tensors: dict[str, list[int]] | None = None


def seeded(name: str, shape: list[int], gemma: bool) -> torch.Tensor:
    """Make norms from 0.5 to 1.5 and all else within ±0.25, exact in bfloat16."""
    x = np.arange(math.prod(shape), dtype=np.uint32) + np.uint32(zlib.crc32(name.encode()))
    for _ in range(2):
        x = (x ^ (x >> 16)) * np.uint32(0x45D9F3B)
    byte = (x >> 24).astype(np.float32)
    is_norm = len(shape) == 1 and name.endswith("weight")
    # Gemma stores a norm less 1.
    values = (64 + byte // 2) / 128 - gemma if is_norm else (byte - 128) / 512
    return torch.from_numpy(values).reshape(shape)


def reseed(path: Path, gemma: bool = False) -> dict[str, list[int]]:
    shapes = {name: list(tensor.shape) for name, tensor in load_file(path).items()}
    tensors = {name: seeded(name, shape, gemma) for name, shape in shapes.items()}
    save_file(tensors, path, metadata={"format": "pt"})
    return shapes


def write_files(folder: Path, files: dict[str, Json]) -> None:
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))


def record(case: Case, files: dict[str, Json], folder: Path) -> list[Record]:
    files = files | {"config.json": case.config}
    write_files(folder, files)
    config = transformers.AutoConfig.from_pretrained(folder)
    kind = type(transformers.AutoModelForCausalLM.from_config(config))
    kind(config).save_pretrained(folder)
    write_files(folder, files)  # in their own spelling again
    stored = reseed(folder / "model.safetensors", case.name.startswith("gemma"))
    shapes = {BLOCK.sub("#", name): shape for name, shape in stored.items()}
    layers = config.get_text_config().num_hidden_layers

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)

    def ask(model: torch.nn.Module, prompts: list[str]) -> list[Answer]:
        return [answer(model, tokenizer, p, CONTINUATIONS, [0, layers - 1]) for p in prompts]

    def load() -> torch.nn.Module:
        # Only eager attention applies Gemma 2's soft cap.
        model, found = kind.from_pretrained(
            folder, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
        )
        assert not found["missing_keys"] and not found["unexpected_keys"], found
        loaded: torch.nn.Module = model.eval()
        return loaded

    plain = Record(case.name, case.tokenizer, case.config, layers, shapes)
    model = load()
    plain.answers = ask(model, PROMPTS)
    if case.name not in ADAPTERS:
        return [plain]

    saved = folder / "adapter"
    lora = peft.LoraConfig(task_type="CAUSAL_LM", **ADAPTERS[case.name])
    peft.get_peft_model(model, lora).save_pretrained(saved)
    adapted = Record(case.name + "+lora", case.tokenizer, case.config, layers, shapes)
    adapted.adapter_tensors = reseed(saved / "adapter_model.safetensors")
    settings = json.loads((saved / "adapter_config.json").read_text())
    settings["target_modules"] = ADAPTERS[case.name]["target_modules"]  # saved in any order
    adapted.adapter_config = settings | {"base_model_name_or_path": None}
    model = peft.PeftModel.from_pretrained(load(), saved).eval()
    adapted.answers = ask(model, PROMPTS[:1])
    return [plain, adapted]


def line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n"


def main() -> None:
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    tokenizers = make_tokenizers(CORPUS + PROMPTS + CONTINUATIONS)
    records, encodings = [], {}
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            records += record(case, tokenizers[case.tokenizer], Path(folder))
            encoder = transformers.AutoTokenizer.from_pretrained(folder)
        tokens = {text: encoder.encode(text, add_special_tokens=False) for text in TEXTS}
        if adds_start := len(encoder.encode("")) > 0:  # which a plain prompt spells out
            tokens |= {encoder.bos_token + text: encoder.encode(text) for text in TEXTS[:4]}
        encodings[case.tokenizer] = {
            "name": case.tokenizer,
            "files": tokenizers[case.tokenizer],
            "adds_start": adds_start,
            "tokens": tokens,
        }
    Path("recorded.jsonl").write_text("".join(line(asdict(r)) for r in records))
    Path("tokenizers.jsonl").write_text("".join(line(e) for e in encodings.values()))


if __name__ == "__main__":
    main()
