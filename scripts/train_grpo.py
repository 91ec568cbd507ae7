"""TRL's real GRPOTrainer takes optimiser steps with `Rollout`, on the CPU.

    pip install trl ./benchmarks && python scripts/train_grpo.py

A model this small writes no Policy, and a group whose rewards are all 0 has no gradient. So its tokens are
scripted: each group has a rollout that submits a good Program, one with a poor Program and one with none.
All else is real: the trainer parses the calls, runs the tools, asks for the rewards and updates the weights.
A last step on a World has the model's own tokens.
"""

import json
import tempfile

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig, GRPOTrainer
from trl.chat_template_utils import qwen2_5_chat_template

from evopolicygym.run import simple_config
from evopolicygym.training import Rollout, world_tasks

MODEL, STEPS = "HuggingFaceTB/SmolLM2-135M-Instruct", 2
ACTIONS = ["int(o[2] + o[3] / 2 > 0)", "int(o[3] > 0)", None]


class Brief(Rollout):
    """The task's length is most of a step's cost on a CPU."""

    def reset(self, **row):
        return super().reset(**row)[:100]


def reply(action):
    if action is None:
        return "I give up.<|im_end|>"
    source = f"class P:\n def act(self, o): return {action}\nmake_policy = lambda context: P()"
    calls = [
        {"name": "write", "arguments": {"path": "program/policy.py", "content": source}},
        {"name": "submit", "arguments": {"episodes": "0"}},
    ]
    return "\n".join(f"<tool_call>\n{json.dumps(call)}\n</tool_call>" for call in calls) + "<|im_end|>"


def script_tokens(model, tokenizer):
    def generate(input_ids, **settings):
        answered = "<tool_response>" in tokenizer.decode(input_ids[0])
        texts = ["Done.<|im_end|>"] * len(input_ids) if answered else [reply(action) for action in ACTIONS]
        said = tokenizer(texts, padding=True, padding_side="right", return_tensors="pt").input_ids
        return torch.cat([input_ids, said], dim=1)

    model.generate = generate


def train(model, tokenizer, rows, steps, group, tokens):
    """Returns each group's rewards."""
    groups = []

    def noted(environments, **columns):
        groups.append([rollout.get_reward() for rollout in environments])
        return [0.0] * len(environments)

    with tempfile.TemporaryDirectory() as folder:
        settings = GRPOConfig(
            folder,
            use_cpu=True,
            bf16=False,
            max_steps=steps,
            num_generations=group,
            per_device_train_batch_size=1,
            gradient_accumulation_steps=group,
            max_completion_length=tokens,
            learning_rate=1e-4,
            logging_steps=1,
            save_strategy="no",
            activation_checkpointing=False,
        )
        trainer = GRPOTrainer(
            model,
            noted,
            settings,
            Dataset.from_list(rows),
            processing_class=tokenizer,
            environment_factory=lambda: Brief(config=simple_config(budget=2, validation=0, assessment=4)),
        )
        assert trainer.train().global_step == steps
    return groups


def main():
    tokenizer, model = (
        AutoTokenizer.from_pretrained(MODEL),
        AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32"),
    )
    tokenizer.chat_template = (
        qwen2_5_chat_template  # its own has no tools; this one has the same special tokens
    )
    model.requires_grad_(False)
    trained = model.model.norm.weight.requires_grad_()  # the last layer alone, which spares the backward pass
    before = trained.detach().clone()

    script_tokens(model, tokenizer)
    rows = [
        {"prompt": [{"role": "user", "content": ""}], "benchmark": "CartPole-v1", "seed": seed}
        for seed in range(STEPS)
    ]
    groups = train(model, tokenizer, rows, STEPS, len(ACTIONS), 512)
    print("Rewards of a good, a poor and no Program:", groups)
    assert all(good > poor > none == 0 for good, poor, none in groups)
    print(f"The weights moved by {(moved := (trained - before).norm().item()):.3g}")
    assert moved > 0

    del model.generate
    groups = train(model, tokenizer, world_tasks("train", 1, level=1), steps=1, group=2, tokens=4)
    print("Rewards on a World, with the model's own tokens:", groups)


if __name__ == "__main__":
    main()
