"""Tiny configurations and tokenizers, spelt as each family's real files are."""

import json
from dataclasses import dataclass

from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    models,
    normalizers,
    processors,
    trainers,
)
from tokenizers import pre_tokenizers as pre

Json = dict[str, object]

VOCABULARY = 448
TEXTS = [
    "Who was late?", " leading", "  two  and   three    spaces ", "\n", "a\n\n\nb\n\n\n\n\nc",
    "tab\tand\r\nreturn", "aged 78, 1234567 or 100", "don't, I'M, we've", "José Muñoz",
    "Jose\u0301 Mun\u0303oz", "王秀英 🙂 प्रिया", "hahahahaha aaaaaaa", "no\u00a0break",
    "<s>[INST] Who?[/INST]The nurse</s>", "<s><|user|>Who <tool> was<tool>late", "<tool>", "<s <too",
    "<bos><start_of_turn>user\nWho?<end_of_turn>\n", "<|im_start|>user\nWho?<|im_end|>\n",
    "<tool>     five\n       seven <tool>  ",
]  # fmt: skip
CORPUS = [text for text in TEXTS if "<" not in text and "王" not in text]


@dataclass
class Case:
    name: str
    tokenizer: str
    config: Json


def sizes(kind: str, architecture: str, **more: object) -> Json:
    return {
        "model_type": kind, "architectures": [architecture], "vocab_size": VOCABULARY,
        "hidden_size": 64, "intermediate_size": 48, "num_hidden_layers": 2,
        "num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 512,
        "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1,
    } | more  # fmt: skip


def gemma(kind: str, architecture: str, **more: object) -> Json:
    usual: Json = {"head_dim": 32, "query_pre_attn_scalar": 32, "sliding_window": 7}
    return sizes(kind, architecture, **(usual | more))


def olmo3(**more: object) -> Json:
    return sizes("olmo3", "Olmo3ForCausalLM", num_hidden_layers=4, sliding_window=7, **more)


SLIDING, FULL = "sliding_attention", "full_attention"
LLAMA3: Json = {
    "rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}  # fmt: skip
YARN: Json = {"rope_type": "yarn", "factor": 8.0, "original_max_position_embeddings": 64}
LINEAR: Json = {"rope_type": "linear", "factor": 8.0}
CAPS: Json = {"attn_logit_softcapping": 2.0, "final_logit_softcapping": 3.0}
VISION: Json = {
    "model_type": "siglip_vision_model", "hidden_size": 4, "intermediate_size": 4,
    "num_hidden_layers": 1, "num_attention_heads": 1, "image_size": 4, "patch_size": 2,
    "vision_use_head": False,
}  # fmt: skip

# fmt: off
CASES = [
    Case("gpt2", "olmo", {
        "model_type": "gpt2", "vocab_size": VOCABULARY, "n_embd": 64, "n_layer": 2, "n_head": 4,
        "bos_token_id": 0, "eos_token_id": 1}),
    Case("llama3", "llama3", sizes(
        "llama", "LlamaForCausalLM", rope_theta=5000.0, rope_scaling=LLAMA3)),
    Case("mistral-window", "mistral", sizes(
        "mistral", "MistralForCausalLM", sliding_window=7, rope_theta=1e6, intermediate_size=64)),
    Case("mistral", "mistral-legacy", sizes(
        "mistral", "MistralForCausalLM", sliding_window=None, head_dim=32,
        rope_parameters={"rope_type": "default", "rope_theta": 300.0})),
    Case("qwen2", "qwen", sizes(
        "qwen2", "Qwen2ForCausalLM", rope_theta=1e6, tie_word_embeddings=True,
        sliding_window=7, use_sliding_window=False, max_window_layers=1)),
    Case("qwen2-yarn", "qwen", sizes(
        "qwen2", "Qwen2ForCausalLM",
        rope_scaling={"type": "yarn", "factor": 4.0, "original_max_position_embeddings": 128})),
    Case("qwen3", "qwen", sizes(
        "qwen3", "Qwen3ForCausalLM", head_dim=32, layer_types=[FULL, FULL],
        rope_parameters={"rope_type": "default", "rope_theta": 1e6})),
    Case("gemma2", "gemma2", gemma("gemma2", "Gemma2ForCausalLM", **CAPS)),
    Case("gemma2-27b", "gemma2", gemma(
        "gemma2", "Gemma2ForCausalLM", num_hidden_layers=46, query_pre_attn_scalar=16, **CAPS)),
    Case("gemma3", "gemma3", gemma(
        "gemma3_text", "Gemma3ForCausalLM", num_hidden_layers=4, sliding_window_pattern=3,
        rope_theta=1e5, rope_local_base_freq=100.0, rope_scaling=None)),
    Case("gemma3-by-layer", "gemma3", gemma(
        "gemma3_text", "Gemma3ForCausalLM", layer_types=[SLIDING, FULL],
        final_logit_softcapping=3.0, rope_parameters={
            FULL: LINEAR | {"rope_theta": 1e5},
            SLIDING: {"rope_type": "default", "rope_theta": 100.0}})),
    Case("gemma3-multimodal", "gemma3", {
        "model_type": "gemma3", "architectures": ["Gemma3ForConditionalGeneration"],
        "mm_tokens_per_image": 4, "eos_token_id": [1, 3], "vision_config": VISION,
        "text_config": gemma("gemma3_text", "", num_hidden_layers=6, rope_scaling=LINEAR)}),
    Case("gemma3-27b", "gemma3", gemma(
        "gemma3_text", "Gemma3ForCausalLM", num_hidden_layers=62, query_pre_attn_scalar=16)),
    # What transformers' defaults give a small model: no full layer, and a scale for wider heads.
    Case("gemma2-defaults", "gemma2", gemma(
        "gemma2", "Gemma2ForCausalLM", query_pre_attn_scalar=256)),
    Case("gemma3-defaults", "gemma3", gemma(
        "gemma3_text", "Gemma3ForCausalLM", query_pre_attn_scalar=256)),
    Case("olmo3-defaults", "olmo", sizes("olmo3", "Olmo3ForCausalLM", sliding_window=7)),
    Case("olmo2", "olmo", sizes("olmo2", "Olmo2ForCausalLM", rope_theta=5e5, rms_norm_eps=1e-6)),
    Case("olmo3", "olmo", olmo3(
        rope_theta=5e5, layer_types=[SLIDING] * 3 + [FULL], rope_scaling=YARN | {
            "attention_factor": 1.2079441541679836, "beta_fast": 32, "beta_slow": 1})),
    Case("olmo3-by-layer", "olmo", olmo3(layer_types=[SLIDING, FULL] * 2, rope_parameters={
        FULL: YARN | {"rope_theta": 1000.0, "attention_factor": 1.5},
        SLIDING: {"rope_type": "default", "rope_theta": 1000.0}})),
    Case("smollm3", "llama3", sizes(
        "smollm3", "SmolLM3ForCausalLM", num_hidden_layers=5, rope_theta=5e6, rope_scaling=None,
        no_rope_layers=[1, 1, 1, 0, 1], layer_types=[FULL] * 5, sliding_window=None)),
    Case("smollm3-yarn", "llama3", sizes(
        "smollm3", "SmolLM3ForCausalLM", num_hidden_layers=4, tie_word_embeddings=False,
        rope_scaling=YARN)),
    Case("gptneox", "neox", sizes(
        "gpt_neox", "GPTNeoXForCausalLM", hidden_act="gelu", rotary_pct=0.25,
        rotary_emb_base=10000, use_parallel_residual=True)),
    Case("gptneox-sequential", "neox", sizes(
        "gpt_neox", "GPTNeoXForCausalLM", hidden_act="gelu_fast", use_parallel_residual=False,
        rope_parameters={"rope_type": "default", "rope_theta": 300.0, "partial_rotary_factor": 0.5})),
]

ADAPTERS: dict[str, Json] = {
    "gpt2": {"r": 4, "lora_alpha": 8, "fan_in_fan_out": True,
             "target_modules": ["c_attn", "c_proj", "c_fc"]},
    "llama3": {"r": 4, "lora_alpha": 6, "target_modules": "all-linear",
               "rank_pattern": {"k_proj": 2, r"layers\.1\..*up_proj": 8},
               "alpha_pattern": {"0.self_attn.q_proj": 12, "q_proj": 3}},
    "mistral-window": {"r": 2, "lora_alpha": 4, "target_modules": "all-linear"},
    "qwen2": {"r": 9, "lora_alpha": 4, "use_rslora": True, "target_modules": "all-linear"},
    "gemma3-multimodal": {"r": 2, "lora_alpha": 4, "target_modules": ["q_proj", "v_proj"]},
    "olmo3": {"r": 2, "lora_alpha": 4, "target_modules": ["k_proj", "down_proj"]},
    "gptneox": {"r": 2, "lora_alpha": 4, "target_modules": "all-linear"},
    "smollm3": {"r": 2, "lora_alpha": 4, "target_modules": "all-linear"},
}
# fmt: on


def words(digits: str) -> Regex:
    return Regex(
        r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|" + digits
        + r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )  # fmt: skip


def byte_level(corpus: list[str], split: pre.PreTokenizer, ignore_merges: bool) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE(ignore_merges=ignore_merges))
    spell = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    # Merges learned across words make a wrong split show.
    tokenizer.pre_tokenizer = spell
    trainer = trainers.BpeTrainer(
        vocab_size=380,
        special_tokens=["<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre.ByteLevel.alphabet(),
        max_token_length=4,
        show_progress=False,
    )
    tokenizer.train_from_iterator(corpus, trainer)
    tokenizer.pre_tokenizer = pre.Sequence([split, spell])
    return tokenizer


def sentencepiece(corpus: list[str], special: list[str]) -> Tokenizer:
    learner = Tokenizer(models.BPE())
    learner.pre_tokenizer = pre.Split(Regex("▁*[^▁]+"), "isolated")
    lines = [line.replace(" ", "▁") for text in corpus for line in text.split("\n")]
    trainer = trainers.BpeTrainer(vocab_size=150, max_token_length=4, show_progress=False)
    learner.train_from_iterator(lines, trainer)
    learned = json.loads(learner.to_str())["model"]
    pieces = special + [f"<0x{byte:02X}>" for byte in range(256)] + list(learned["vocab"])
    model = models.BPE(
        {piece: i for i, piece in enumerate(pieces)},
        [tuple(merge) for merge in learned["merges"]],
        unk_token="<unk>",
        fuse_unk=True,
        byte_fallback=True,
    )
    tokenizer = Tokenizer(model)
    tokenizer.add_special_tokens(special)
    return tokenizer


def files(tokenizer: Tokenizer, kind: str, start: bool, **more: object) -> dict[str, Json]:
    tokenizer.add_tokens([AddedToken("<tool>", normalized=False)])
    first = tokenizer.id_to_token(0)
    settings: Json = {"tokenizer_class": kind, "eos_token": tokenizer.id_to_token(1)}
    if start:
        tokenizer.post_processor = processors.TemplateProcessing(
            single=f"{first} $A", special_tokens=[(first, 0)]
        )
        settings |= {"bos_token": first, "add_bos_token": True}
    return {
        "tokenizer.json": json.loads(tokenizer.to_str()),
        "tokenizer_config.json": settings | more,
    }


def make_tokenizers(corpus: list[str]) -> dict[str, dict[str, Json]]:
    made = {}
    qwen = byte_level(corpus, pre.Split(words(r"\p{N}"), "isolated"), False)
    qwen.normalizer = normalizers.NFC()
    qwen.add_special_tokens(["<|endoftext|>"])
    made["qwen"] = files(qwen, "Qwen2Tokenizer", False, bos_token=None, add_prefix_space=False)
    olmo = byte_level(corpus, pre.Split(words(r"\p{N}{1,3}"), "removed", invert=True), False)
    made["olmo"] = files(olmo, "PreTrainedTokenizerFast", False)
    llama = byte_level(corpus, pre.Split(words(r"\p{N}{1,3}"), "isolated"), True)
    made["llama3"] = files(llama, "PreTrainedTokenizerFast", True)
    neox = byte_level(corpus, pre.Sequence([]), False)
    neox.normalizer, neox.pre_tokenizer = normalizers.NFC(), pre.ByteLevel(add_prefix_space=False)
    neox.add_special_tokens(["<|endoftext|>", "<|padding|>"])
    neox.add_tokens([AddedToken(" " * n, normalized=True) for n in (3, 2)])
    made["neox"] = files(neox, "GPTNeoXTokenizer", False, add_bos_token=False, add_prefix_space=False)

    for name, scheme in [("mistral", "first"), ("mistral-legacy", "always")]:
        mistral = sentencepiece(corpus, ["<s>", "</s>", "<unk>", "[INST]", "[/INST]"])
        mistral.pre_tokenizer = pre.Metaspace(prepend_scheme=scheme, split=False)
        made[name] = files(mistral, "LlamaTokenizer", True, legacy=scheme == "always")
        template = "{{ bos_token }}{% for m in messages %}<|{{ m.role }}|>{{ m.content }}{% endfor %}"
        made[name]["tokenizer_config.json"]["chat_template"] = template

    for name in ["gemma2", "gemma3"]:
        turns = ["<end_of_turn>", "<start_of_turn>"]
        tokenizer = sentencepiece(corpus, ["<bos>", "<eos>", "<unk>", *turns, "<pad>", "<mask>"])
        tokenizer.normalizer = normalizers.Replace(" ", "▁")
        runs = ["\n", "\n\n", "\n\n\n", "▁▁"]
        tokenizer.add_tokens([AddedToken(run, normalized=False) for run in runs])
        if name == "gemma3":
            tokenizer.pre_tokenizer = pre.Split(" ", "merged_with_previous")
        made[name] = files(tokenizer, "GemmaTokenizer", True)
    return made
