"""Play mini-swe-agent against a small real model, and check that its failures end as the model's own.

python scripts/real_model.py

Needs `mini` and llama.cpp's `llama-server` on PATH, unshare, ip, and the packages gguf, huggingface_hub,
ml_dtypes and safetensors. The model is downloaded first. All else runs with an empty home, one thread
and no network but loopback.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 - teaches NumPy the model's bfloat16
import numpy
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PORT = 8080
ANSWER_TOKENS = 48
CONTEXT_STEP = 256  # llama.cpp rounds a context up to this
OFFLINE = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


def convert(source: Path, target: Path) -> None:
    """Write the published weights in llama.cpp's format."""
    config = json.loads((source / "config.json").read_bytes())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    add_vocabulary(writer, source)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in load_file(source / "model.safetensors").items():
        if count := heads.get(
            name.split(".")[-2]
        ):  # llama.cpp rotates neighbouring rows, not a head's halves
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        weights = weights.astype(numpy.float16 if weights.ndim > 1 else numpy.float32)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_vocabulary(writer: gguf.GGUFWriter, source: Path) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    numbers = tokenizer["model"]["vocab"]
    tokens = sorted(numbers, key=numbers.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)


@contextmanager
def serving(weights: Path, context: int, log: Path) -> Iterator[None]:
    options = (
        f"--port {PORT} --ctx-size {context} --predict {ANSWER_TOKENS} --threads 1 --parallel 1 --temp 0"
    )
    command = ["nice", "-n", "5", "llama-server", "--model", weights, "--jinja", *options.split()]
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as server:
        try:
            while "listening on" not in log.read_text() or "model loaded" not in log.read_text():
                assert server.poll() is None, log.read_text()
                time.sleep(0.2)
            yield
        finally:
            server.terminate()


def served_tokens(log: Path) -> list[tuple[int, int]]:
    """The input and output of each answer, from the server's own log."""
    text = log.read_text()
    outputs = map(int, re.findall(r"(?<!prompt) eval time = .*?/ +(\d+) tokens", text))
    held = map(int, re.findall(r"stop processing: n_tokens = ([1-9]\d*)", text))  # all but the last token
    return [(whole + 1 - output, output) for whole, output in zip(held, outputs, strict=False)]


def play(weights: Path, context: int, expected: str) -> list[tuple[int, int]]:
    log = Path.home() / f"{expected}.log"
    command = [sys.executable, "-m", "evopolicygym", "run", "CartPole-v1", "--json"]
    command += ["--out", Path.home() / expected, "--agent", "mini-swe-agent:openai/smollm2"]
    command += ["--agent-option", f"base_url=http://127.0.0.1:{PORT}/v1"]
    with serving(weights, context, log):
        document = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
    agent, answers = document["agent"], served_tokens(log)
    counted = agent["usage"]["input_tokens"], agent["usage"]["output_tokens"]
    served = tuple(map(sum, zip(*answers, strict=True))) or (None, None)
    print(f"context {context}: {document['cause']}")
    print(f"  {len(answers)} answers; input and output tokens {counted}, by the server {served}", flush=True)
    assert (agent["model_failure"], agent["failure"], document["resumable"]) == (expected, None, False)
    assert counted == served
    return answers


def check(weights: Path) -> None:
    answers = play(weights, 8192, "malformed_call")
    longest_request = answers[-1][0]
    play(weights, (longest_request - 1) // CONTEXT_STEP * CONTEXT_STEP, "context_full")


def main() -> None:
    source = snapshot_download(MODEL, allow_patterns=["*.json", "*.safetensors"], ignore_patterns=["*/*"])
    with tempfile.TemporaryDirectory() as home:
        convert(Path(source), weights := Path(home, "model.gguf"))
        environment = {"HOME": home, "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin", "LANG": "C.UTF-8"}
        command = [*OFFLINE, sys.executable, os.path.abspath(__file__), weights]
        sys.exit(subprocess.run(command, env=environment, cwd=home).returncode)


if __name__ == "__main__":
    check(Path(sys.argv[1])) if sys.argv[1:] else main()
