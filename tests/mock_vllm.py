"""`vllm serve` as vLLM 0.36.0 behaves, with replies from a script in place of a model.

It follows entrypoints/openai/completion/{protocol,serving}.py, v1/core/sched/utils.py,
sampling_params.py, config/model.py and entrypoints/serve/middleware/authenticate.py. Unlike vLLM,
it refuses a field that it does not know. $MOCK_VLLM is a folder: script.json there lists prompts
and the tokens that follow them, and what the server is given is appended to log.jsonl.
"""

import argparse
import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FIELDS = {
    "model": None,
    "prompt": None,
    "max_tokens": 16,
    "temperature": 1.0,
    "top_p": 1.0,
    "seed": None,
    "stop_token_ids": [],
    "ignore_eos": False,
    "return_token_ids": None,
}
HOME = Path(os.environ["MOCK_VLLM"])


def arguments():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    add = parser.add_argument
    add("command", choices=["serve"])
    add("model")
    add("--host", choices=["127.0.0.1"], required=True)
    add("--port", type=int, required=True)
    add("--served-model-name", nargs="+")
    add("--config-format", choices=["auto", "hf", "mistral"])
    add("--load-format", choices=["auto", "safetensors"])
    add("--dtype", choices=["auto", "bfloat16", "float16", "float32"])
    add("--generation-config", default="auto")
    add("--max-model-len", type=int)
    add("--tensor-parallel-size", type=int, default=1)
    add("--disable-uvicorn-access-log", action="store_true")
    add("--enable-lora", action="store_true")
    add("--max-lora-rank", type=int, default=16, choices=[1, 8, 16, 32, 64, 128, 256, 320, 512])
    add("--lora-modules", nargs="+", type=json.loads, default=[])
    return parser.parse_args()


def read(folder, name):
    return json.loads(Path(folder, name).read_text())


def note(**entry):
    with (HOME / "log.jsonl").open("a") as log:
        log.write(json.dumps(entry) + "\n")


def check_start():
    if CONFIG["num_attention_heads"] % ARGS.tensor_parallel_size:
        sys.exit("the attention heads must be divisible by the tensor parallel size")
    if any(Path(ARGS.model).glob("adapter*.safetensors")):
        sys.exit("the model has no module named base_model")
    for module in ARGS.lora_modules:
        rank = read(module["path"], "adapter_config.json")["r"]
        if not ARGS.enable_lora or rank > ARGS.max_lora_rank:
            sys.exit("the adapter cannot be loaded")


def complete(body):
    if body.keys() - FIELDS.keys():
        return 400, "unknown field"
    asked = argparse.Namespace(**FIELDS | body)
    if asked.model not in [*ARGS.served_model_name, *(m["name"] for m in ARGS.lora_modules)]:
        return 404, "no such model"
    if max(asked.stop_token_ids, default=0) >= CONFIG["vocab_size"]:
        return 400, "stop_token_ids contain out-of-vocab token ids"
    if max(len(asked.prompt) + 1, asked.max_tokens) > ARGS.max_model_len:
        return 400, "beyond the maximum context length"
    own = read(ARGS.model, "generation_config.json").get("eos_token_id", [])
    stops = {
        *asked.stop_token_ids,
        *([] if asked.ignore_eos else own if isinstance(own, list) else [own]),
    }
    room = min(asked.max_tokens, ARGS.max_model_len - len(asked.prompt))
    tokens = next(reply for prompt, reply in SCRIPT if prompt in (asked.prompt, None))[:room]
    # A stop token is the last of `token_ids`, and wins over the limit.
    end = next((place + 1 for place, token in enumerate(tokens) if token in stops), None)
    choice = {
        "index": 0,
        "text": "as its own tokenizer decodes",
        "finish_reason": "stop" if end else "length" if len(tokens) == room else "abort",
        "prompt_token_ids": asked.prompt if asked.return_token_ids else None,
        "token_ids": tokens[:end] if asked.return_token_ids else None,
    }
    return 200, {"choices": [choice], "usage": {"completion_tokens": len(tokens[:end])}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer("/v1/models", lambda: (200, {"object": "list", "data": []}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        note(body=body)
        self.answer("/v1/completions", lambda: complete(body))

    def answer(self, path, work):
        key = os.environ.get("VLLM_API_KEY")
        if key and self.headers["Authorization"] != f"Bearer {key}":
            status, reply = 401, "Unauthorized"
        else:
            status, reply = work() if self.path == path else (404, "Not Found")
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(
            json.dumps(reply if status == 200 else {"error": {"message": reply}}).encode()
        )

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    ARGS = arguments()
    CONFIG, SCRIPT = read(ARGS.model, "config.json"), read(HOME, "script.json")
    check_start()
    variables = {name: value for name, value in os.environ.items() if name.startswith("VLLM_")}
    note(pid=os.getpid(), **vars(ARGS), **variables)
    ThreadingHTTPServer.request_queue_size = 512
    ThreadingHTTPServer((ARGS.host, ARGS.port), Handler).serve_forever()
