"""Tiny random checkpoints, and a plain one-at-a-time pass to hold the fast path against."""

from functools import cache

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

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
    kind, options = CONFIGS[name]
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(kind, **(SHAPE | options | changes))
    network = transformers.AutoModelForCausalLM.from_config(config)
    for parameter in network.parameters():
        if parameter.ndim == 1:  # biases and norms start out too regular to expose a mistake
            parameter.data += 0.3 * torch.randn_like(parameter)
    network.save_pretrained(folder)
    make_tokenizer().save_pretrained(folder)
    return folder


class Plain:
    """One prompt at a time through eager attention, written from the method's description."""

    def __init__(self, folder, tap="projection"):
        self.network = transformers.AutoModelForCausalLM.from_pretrained(
            folder, attn_implementation="eager", dtype=torch.float32
        ).eval()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.config = self.network.config.get_text_config()
        self.tap = tap

    @torch.no_grad()
    def run(self, ids):
        """The output, and for each layer its queries and keys as tokens × query heads × width."""
        seen = {}
        hooks = [
            module.register_forward_hook(lambda _, __, out, name=name: seen.update({name: out}))
            for name, module in self.network.named_modules()
            if name.endswith(
                ("q_proj", "k_proj", "q_norm", "k_norm", "qkv_proj", "c_attn", "query_key_value")
            )
        ]
        output = self.network(torch.tensor([ids]), output_attentions=True)
        for hook in hooks:
            hook.remove()
        heads, count = self.config.num_attention_heads, len(ids)
        key_heads = getattr(self.config, "num_key_value_heads", heads)
        layers = []
        for prefix in dict.fromkeys(name.rpartition(".")[0] for name in seen):
            kind = self.config.model_type
            if kind == "gpt2":
                q, k, _ = seen[f"{prefix}.c_attn"].chunk(3, -1)
            elif kind == "gpt_neox":
                q, k, _ = seen[f"{prefix}.query_key_value"].view(count, heads, -1).chunk(3, -1)
            elif kind == "phi3":
                q, k, _ = seen[f"{prefix}.qkv_proj"].split([32, 8 * key_heads, 8 * key_heads], -1)
            elif self.tap == "normed":
                q, k = seen[f"{prefix}.q_norm"], seen[f"{prefix}.k_norm"]
                if kind == "gemma3_text":
                    q, k = q.transpose(1, 2), k.transpose(1, 2)
            else:
                q, k = seen[f"{prefix}.q_proj"], seen[f"{prefix}.k_proj"]
            k = k.reshape(count, key_heads, -1).repeat_interleave(heads // key_heads, 1)
            layers.append((q.reshape(count, heads, -1), k))
        return output, layers

    def read(self, text, key, query, answer, mean=False):
        """`key` and `query` are the text up to those marks, and `answer` the text before it."""
        encoded = self.tokenizer(text, return_offsets_mapping=True, split_special_tokens=True)
        ids, spans = encoded["input_ids"], encoded["offset_mapping"]
        k_at, q_at = (
            max(n for n, (start, stop) in enumerate(spans) if start < len(upto) <= stop)
            for upto in (key, query)
        )
        output, layers = self.run(ids[: max(q_at + 1, len(ids) - 1)])
        table = output.logits[0].log_softmax(-1)
        terms = [table[n - 1, ids[n]] for n, (_, stop) in enumerate(spans) if stop > len(answer)]
        qk = torch.stack([(q[q_at] * k[k_at]).sum(-1) for q, k in layers])
        return qk.numpy(), float(sum(terms)) / (len(terms) if mean else 1)

    def score(self, task, item):
        """Layers × heads × candidates, and each candidate's log-probability."""
        if task == "logic":
            head = (
                "Use provided context and answer whether the statement is true or false.\n"
                f"CONTEXT: {item['context']}\nSTATEMENT: {item['statement']}\n"
            )
            texts = [f"{head}ANSWER: {word}" for word in ("true", "false")]
            reads = [self.read(text, head, text, f"{head}ANSWER:") for text in texts]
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
            reads = [self.read(f"{text} {letter}", key, text, text) for letter, key in keys.items()]
        else:
            head = f"Solve the following problem.\n{item['problem']}\n"
            texts = [head + solution["text"] for solution in item["solutions"]]
            reads = [self.read(text, head, text, head, mean=True) for text in texts]
        return np.stack([qk for qk, _ in reads], -1), np.array([logprob for _, logprob in reads])


def assert_matches(scores, plain, task, items):
    for row, item in enumerate(items):
        qk, logprob = plain.score(task, item)
        count = len(logprob)
        assert np.abs(scores.qk[row, ..., :count] - qk).max() <= 1e-4 * np.abs(qk).max()
        np.testing.assert_allclose(scores.logprob[row, :count], logprob, atol=1e-3)
        assert np.isnan(scores.qk[row, ..., count:]).all()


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
        {"problem": "1 + 1?", "solutions": [{"text": "2", "correct": True}]},
    ],
}
