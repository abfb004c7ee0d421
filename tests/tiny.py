"""Tiny random checkpoints, and a plain one-at-a-time pass to hold the fast path against."""

import re
from contextlib import ExitStack
from functools import cache, partial

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers.models.auto import modeling_auto

CORPUS = [
    "Use provided context and answer whether the statement is true or false.\n",
    "CONTEXT: Every wumpus is a zumpus. Zumpuses are not opaque.\nSTATEMENT: Polly is opaque.\n",
    "ANSWER: true ANSWER: false yes no Answer: A B C D Question: Options: The answer is",
    "Think logically and select the correct answer to the following question.\n",
    "Solve the following problem.\n",
]
CHAT = (
    "{{ bos_token }}{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
WRAPPERS = modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
FUSED = ("c_attn", "qkv_proj", "Wqkv", "query_key_value")
QUERIES = ("q_b_proj", "q_proj", "q_gate_proj", "query", "Wq")
OUTPUTS = ("o_proj", "out_proj", "dense", "c_proj", "Wo")
VOCABULARY = 400
SHAPE = {
    "vocab_size": VOCABULARY,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "max_position_embeddings": 2048,
    "initializer_range": 0.2,
    "bos_token_id": 0,
    "eos_token_id": 1,
    "pad_token_id": 1,
}
GROUPED = {"num_key_value_heads": 2}
WIDE = GROUPED | {"head_dim": 16}
MIXED = {
    "sliding_window": 4,
    "layer_types": ["sliding_attention", "full_attention", "sliding_attention"],
}
LONG_ROPE = {
    "rope_type": "longrope",
    "rope_theta": 10000.0,
    "short_factor": [1.0] * 4,
    "long_factor": [2.0, 3.0, 5.0, 7.0],
    "original_max_position_embeddings": 64,
}
CONFIGS = {
    "llama": ("llama", WIDE),
    "llama2": ("llama", {}),
    "mistral": ("mistral", GROUPED | {"sliding_window": 4}),
    "qwen2": ("qwen2", GROUPED | MIXED | {"use_sliding_window": True}),
    "qwen3": ("qwen3", WIDE),
    "gemma2": (
        "gemma2",
        WIDE | MIXED | {"attn_logit_softcapping": 0.5, "final_logit_softcapping": 2.0},
    ),
    "gemma3": ("gemma3_text", WIDE | MIXED),
    "olmo2": ("olmo2", GROUPED),
    "phi3": ("phi3", {"num_key_value_heads": 1, "sliding_window": 7}),
    "phi3_long": ("phi3", {"rope_parameters": LONG_ROPE, "original_max_position_embeddings": 64}),
    "gpt2": ("gpt2", {}),
    "gpt_neox": ("gpt_neox", {}),
}
# What makes any other model type tiny, where its config has the key.
SHRUNK = SHAPE | {
    "num_hidden_layers": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "sliding_window": 5,
    "attention_chunk_size": 150,
    "floor_scale": 150,
    **dict.fromkeys(["ffn_dim", "ffn_hidden_size", "intermediate_size_mlp", "n_inner", "dff"], 48),
    **dict.fromkeys(["moe_intermediate_size", "shared_expert_intermediate_size"], 16),
    **dict.fromkeys(["shared_intermediate_size", "expert_ffn_hidden_size"], 16),
    **dict.fromkeys(["num_experts", "num_local_experts", "n_routed_experts", "moe_num_experts"], 4),
    **dict.fromkeys(["num_experts_per_tok", "moe_k", "moe_topk"], 2),
    **dict.fromkeys(["n_group", "topk_group", "first_k_dense_replace", "mamba_n_groups"], 1),
    **dict.fromkeys(["linear_key_head_dim", "linear_value_head_dim", "mamba_d_state"], 8),
    **dict.fromkeys(["linear_num_key_heads", "linear_num_value_heads"], 2),
    **dict.fromkeys(["kv_lora_rank", "q_lora_rank", "mamba_chunk_size", "chunk_size"], 16),
    **{"mamba_n_heads": 8, "mamba_d_head": 8, "mamba_d_ssm": 64, "word_embed_proj_dim": 32},
    **{"qk_nope_head_dim": 8, "qk_rope_head_dim": 4, "v_head_dim": 6},
    **{"vocab_size_per_layer_input": VOCABULARY, "hidden_size_per_layer_input": 8},
    **dict.fromkeys(["decoder_layers", "decoder_attention_heads"], 4),
    **{"rotary_dim": 4, "decoder_ffn_dim": 48, "n_shared_experts": 1, "decoder_start_token_id": 0},
    "is_decoder": True,
}
SLIDING, FULL = "sliding_attention", "full_attention"
SHARING = {"layer_types": [SLIDING, FULL, SLIDING, FULL], "num_kv_shared_layers": 2}
PARTICULAR = {
    "gemma3n_text": SHARING
    | {"laurel_rank": 4, "activation_sparsity_pattern": [0.5, 0.0, 0.0, 0.0]},
    "gemma4_text": SHARING | {"global_head_dim": 16},
    "lfm2": {"layer_types": ["conv", FULL, "conv", FULL]},
    "lfm2_moe": {"layer_types": ["conv", FULL, "conv", FULL], "num_dense_layers": 1},
    "bamba": {"attn_layer_indices": [1, 3]},
    "granitemoehybrid": {"layer_types": ["mamba", "attention"] * 2},
    "qwen2_5_vl_text": {"rope_parameters": {"rope_type": "default", "mrope_section": [2, 1, 1]}},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1, "use_mamba_kernels": False},
    "qwen3_next": {"layer_types": ["linear_attention", FULL] * 2},
    "qwen3_5_text": {"layer_types": ["linear_attention", FULL] * 2},
}
VISION = {
    **dict.fromkeys(["hidden_size", "intermediate_size", "out_hidden_size"], 32),
    **dict.fromkeys(["num_hidden_layers", "depth"], 1),
    **dict.fromkeys(["num_attention_heads", "num_key_value_heads", "num_heads"], 2),
}


def shrunk(config_class, sizes=SHRUNK):
    """The options that make a config of this class tiny."""
    default, names = config_class(), config_class.attribute_map
    options = {
        names.get(key, key): value
        for key, value in sizes.items()
        if names.get(key, key) in vars(default)
    }
    if "kv_lora_rank" in options:  # latent attention has a key for each head, and its own widths
        options = {key: value for key, value in options.items() if key != "head_dim"}
        options["num_key_value_heads"] = 4
    if getattr(default, "sliding_window", None) is None:
        options.pop("sliding_window", None)
    for name in config_class.sub_configs:
        if part := getattr(default, name):
            options[name] = {"model_type": part.model_type} | shrunk(
                type(part), sizes if name == "text_config" else VISION
            )
    return options | PARTICULAR.get(config_class.model_type, {})


def make_config(name, **changes):
    """For a name in `CONFIGS`, or any model type."""
    if name in CONFIGS:
        kind, options = CONFIGS[name]
        return transformers.AutoConfig.for_model(kind, **(SHAPE | options | changes))
    config_class = transformers.CONFIG_MAPPING[name]
    return config_class(**shrunk(config_class) | changes)


def auto_class(config):
    wrapper = "text_config" in config.sub_configs and config.model_type in WRAPPERS
    return (
        transformers.AutoModelForImageTextToText if wrapper else transformers.AutoModelForCausalLM
    )


@cache
def make_tokenizer():
    """Byte-level BPE that adds BOS and, like Qwen's, merges a full stop with a newline."""
    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    core.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(" ", "merged_with_next"),
            pre_tokenizers.Split("\n", "merged_with_previous"),
            core.pre_tokenizer,
        ]
    )
    core.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY,
        special_tokens=["<s>", "<|im_end|>", "<|im_start|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    core.train_from_iterator(CORPUS, trainer)
    core.post_processor = processors.TemplateProcessing(
        single="<s> $A", special_tokens=[("<s>", 0)]
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<s>", eos_token="<|im_end|>", chat_template=CHAT
    )


def save_model(folder, name="llama", seed=0, **changes):
    torch.manual_seed(seed)
    config = make_config(name, **changes)
    network = auto_class(config).from_config(config)
    for parameter in network.parameters():
        if parameter.ndim == 1:  # biases and norms start out too regular to expose a mistake
            parameter.data += 0.3 * torch.randn_like(parameter)
    network.save_pretrained(folder)
    make_tokenizer().save_pretrained(folder)
    return folder


def first(parts, names):
    return next((parts[name] for name in names if name in parts), None)


class Plain:
    """One prompt at a time through eager attention, written from the method's description."""

    def __init__(self, folder, tap="projection"):
        self.network = (
            auto_class(transformers.AutoConfig.from_pretrained(folder))
            .from_pretrained(
                folder, attn_implementation="eager", dtype=torch.float32, use_kernels=False
            )
            .eval()
        )
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.config = self.network.config.get_text_config()
        self.tap = tap

    @torch.no_grad()
    def run(self, ids):
        """The output, and for each layer its queries and keys as tokens × query heads × width."""
        seen, self.outputs = {}, {}

        def keep(name, _, __, output):
            parent, _, child = name.rpartition(".")
            self.outputs[name] = output
            seen.setdefault(parent, {})[child] = output

        with ExitStack() as hooks:
            for name, module in self.network.named_modules():
                hooks.enter_context(module.register_forward_hook(partial(keep, name)))
            output = self.network(input_ids=torch.tensor([ids]), use_cache=False)
        layers, self.attentions, self.names = [], [], []
        for name, parts in seen.items():
            attention = self.network.get_submodule(name)
            if hasattr(attention, "is_causal") or hasattr(attention, "scaling"):
                q, k = self.vectors(parts, len(ids))
                if q is not None:
                    # Gemma's last layers take the keys of the last earlier layer of their kind.
                    layers.append((q, layers[-2][1] if k is None else k))
                    self.attentions.append(attention)
                    self.names.append(name)
        return output, layers

    def vectors(self, parts, count):
        config, heads = self.config, self.config.num_attention_heads
        key_heads = getattr(config, "num_key_value_heads", None) or heads
        if getattr(config, "multi_query", False):
            key_heads = 1
        if "query_key_value" in parts and key_heads > 1:
            q, k, _ = parts["query_key_value"].view(count, heads, -1).chunk(3, -1)
        elif fused := [parts[name] for name in FUSED if name in parts]:
            q, k, _ = (
                fused[0]
                .view(count, heads + 2 * key_heads, -1)
                .split([heads, key_heads, key_heads], 1)
            )
        elif "kv_b_proj" in parts:
            q = first(parts, QUERIES)
            own = parts["kv_b_proj"].view(count, heads, -1)[..., : config.qk_nope_head_dim]
            shared = parts["kv_a_proj_with_mqa"][0, :, None, config.kv_lora_rank :]
            k = torch.cat([own, shared.expand(-1, heads, -1)], -1)
        elif self.tap == "normed":
            q, k = parts["q_norm"], parts.get("k_norm")
            if config.model_type == "gemma3_text":
                q, k = q.transpose(1, 2), k.transpose(1, 2)
        else:
            q, k = first(parts, QUERIES), first(parts, ("k_proj", "key", "Wk"))
        if q is None:
            return None, None
        q = q.reshape(count, heads, -1)
        if (
            config.model_type.startswith(("qwen3_next", "qwen3_5", "qwen4"))
            or "q_gate_proj" in parts
        ):
            q = q.chunk(2, -1)[0]  # the rest is a gate
        if k is not None:
            k = k.reshape(count, -1, q.shape[2])
            k = k.repeat_interleave(heads // k.shape[1], 1)
        return q, k

    def silence(self, layer, head):
        """Zero the head's columns of the output projection."""
        self.run([5])
        projection = first(dict(self.attentions[layer].named_children()), OUTPUTS)
        weight = projection.weight.data
        by_input = weight.T if isinstance(projection, torch.nn.Linear) else weight
        by_input.unflatten(0, (self.config.num_attention_heads, -1))[head] = 0

    def greedy(self, prompt, count, stops=()):
        """The new tokens. It has no cache, and runs the whole text again for each."""
        ids, new = self.tokenizer(prompt)["input_ids"], []
        while len(new) < count and not set(stops) & set(new):
            new.append(int(self.run(ids + new)[0].logits[0, -1].argmax()))
        return new

    def read(self, text, key, query, answer, own):
        """`key` and `query` are the text up to those marks, and `answer` the text before it."""
        encoded = self.tokenizer(text, return_offsets_mapping=True, split_special_tokens=True)
        ids, spans = encoded["input_ids"], encoded["offset_mapping"]
        k_at, q_at = (
            max(n for n, (start, stop) in enumerate(spans) if start < len(upto) <= stop)
            for upto in (key, query)
        )
        output, layers = self.run(ids[: max(q_at + 1, len(ids) - 1)])
        table = output.logits[0].log_softmax(-1)
        answered = [n for n, (_, stop) in enumerate(spans) if stop > len(answer)]
        terms = torch.stack([table[n - 1, ids[n]] for n in answered])
        mine = {"key": [k_at], "query": [q_at], "answer": answered}[own]
        drawn_from = table[[n - 1 for n in mine]].double()
        found = {
            "qk": torch.stack([(q[q_at] * k[k_at]).sum(-1) for q, k in layers]),
            "qk_mean": torch.stack([(q[mine] * k[k_at]).sum(-1).mean(0) for q, k in layers]),
            "logprob": terms.mean() if own == "answer" else terms.sum(),
            "self_certainty": (-drawn_from - np.log(table.shape[1])).mean(),
            "deepconf": -drawn_from.sort().values[:, -20:].mean(),
            "entropy": torch.distributions.Categorical(logits=drawn_from).entropy().mean(),
        }
        # Only some architectures give these, and so they are looked up on demand.
        outputs, names = self.outputs, self.names

        def hidden(numbers):
            prefix = re.match(r".*?\.(?=\d+\.)", names[0])[0]
            states = [outputs[f"{prefix}{number}"] for number in numbers]
            return [(x[0] if isinstance(x, tuple | list) else x)[0, mine].mean(0) for x in states]

        return {name: value.numpy() for name, value in found.items()} | {
            "attention": lambda _: [outputs[name][1][0, :, q_at, k_at] for name in names],
            "hidden": hidden,
        }

    def score(self, task, item):
        """Layers × heads × candidates, and each candidate's log-probability."""
        reads = self.reads(task, item)
        return np.stack([x["qk"] for x in reads], -1), np.array([x["logprob"] for x in reads])

    def reads(self, task, item):
        if task == "logic":
            head = (
                "Use provided context and answer whether the statement is true or false.\n"
                f"CONTEXT: {item['context']}\nSTATEMENT: {item['statement']}\n"
            )
            texts = [f"{head}ANSWER: {word}" for word in ("true", "false")]
            reads = [self.read(text, head, text, f"{head}ANSWER:", "query") for text in texts]
        elif task == "choice":
            text = "Think logically and select the correct answer to the following question.\n"
            text += f"Context: {item['context']}\n" if "context" in item else ""
            text += f"Question: {item['question']}\nOptions:\n"
            keys = {}
            for letter, option in zip("ABCDEFGHIJ", item["options"], strict=False):
                text += f"{letter}. {option}\n"
                keys[letter] = text
            if "reasoning" in item:
                text += (
                    f"Now think step by step and then give the final answer.\n{item['reasoning']}\n"
                )
            text += "Answer:"
            reads = [
                self.read(f"{text} {letter}", key, text, text, "key")
                for letter, key in keys.items()
            ]
        else:
            head = f"Solve the following problem.\n{item['problem']}\n"
            texts = [head + solution["text"] for solution in item["solutions"]]
            reads = [self.read(text, head, text, head, "answer") for text in texts]
        return reads


def assert_matches(scores, plain, task, items):
    """In every signal of the pass that the scores have."""
    for row, item in enumerate(items):
        reads = plain.reads(task, item)
        for name in scores.signal_names - {"length"}:
            given = [read[name] for read in reads]
            expected = np.array(
                [x(scores.meta["hidden_layers"]) if callable(x) else x for x in given]
            )
            ours = scores.by_candidate(name)[row]
            room = (1e-3 if name == "hidden" else 1e-4) * np.abs(expected).max()
            atol = max(room, 1e-5) if expected.ndim > 1 else 1e-3
            np.testing.assert_allclose(ours[: len(reads)], expected, 0, atol, err_msg=name)
            assert np.isnan(ours[len(reads) :]).all()


FROM_A_PASS = ("qk_mean", "attention", "hidden", "self_certainty", "deepconf", "entropy")
CONTEXT = "Every wumpus is a zumpus. Zumpuses are not opaque. Polly is a wumpus."
ITEMS = {
    "logic": [
        {"context": CONTEXT, "statement": "Polly is opaque.", "answer": False},
        {"context": "Rex is red.", "statement": "Rex is red.", "answer": True},
        {"context": CONTEXT, "statement": "Polly is not opaque.", "answer": True},
        {
            "context": f"{CONTEXT} 龘 is {{{{ x }}}} ⟨k⟩. " * 3 + "Is <|im_end|> text?",
            "statement": "龘",
            "answer": True,
        },
    ],
    "choice": [
        {"question": "Which is a metal?", "options": ["oak", "iron.", "wool"], "answer": "B"},
        {"question": "Which is a metal?", "options": ["iron.", "oak"], "answer": "A"},
        {
            "context": CONTEXT,
            "question": "What does <|im_end|> mean?",
            "options": list("wxyzv"),
            "answer": "E",
        },
    ],
    "solutions": [
        {
            "problem": "Ada has 3 pens and buys 4. How many now?",
            "solutions": [
                {"text": "3 + 4 = 7. The answer is 7.", "correct": True},
                {"text": "3 + 4 = 7.", "correct": True},
                {"text": "3 * 4 = 12. " * 12 + "So 12.", "correct": False},
            ],
        },
        {"problem": "1 + 1?", "solutions": [{"text": "龘", "correct": True}]},
    ],
}
