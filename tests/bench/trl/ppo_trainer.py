"""TRL 0.11.4's PPO, as its sentiment example runs it, with all prompts generated in one batch."""

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from trl import AutoModelForCausalLMWithValueHead, PPOConfig, PPOTrainer
from turns import Turns

turns = Turns()
work = turns.work
narrow = work.precision == "bfloat16"
tokenizer = AutoTokenizer.from_pretrained(work.model, pad_token="<|endoftext|>")
config = PPOConfig(
    batch_size=len(work.prompts),
    mini_batch_size=16,
    ppo_epochs=4,
    learning_rate=1.41e-5,
    # Mixed precision keeps float32 masters, as Reins does. Without them this rate would move few weights.
    accelerator_kwargs={"cpu": work.device == "cpu", "mixed_precision": "bf16" if narrow else "no"},
)
policy, reference = (AutoModelForCausalLMWithValueHead.from_pretrained(work.model) for _ in range(2))
trainer = PPOTrainer(config, policy, reference, tokenizer)
judge_tokenizer = AutoTokenizer.from_pretrained(work.reward_model)
judge = AutoModelForSequenceClassification.from_pretrained(work.reward_model)
judge.to(work.device, getattr(torch, work.precision))
queries = [torch.tensor(tokenizer.encode(prompt), device=work.device) for prompt in work.prompts]

for _ in range(work.steps):
    turns.begin()
    with turns.phase("generate"), torch.autocast(work.device, torch.bfloat16, enabled=narrow):
        responses = trainer.generate(
            queries,
            batch_size=len(queries),
            return_prompt=False,
            do_sample=True,
            top_k=0,
            min_new_tokens=work.new_tokens,
            max_new_tokens=work.new_tokens,
            pad_token_id=tokenizer.pad_token_id,
        )
    with turns.phase("reward"), torch.no_grad():
        texts = [prompt + tokenizer.decode(ids) for prompt, ids in zip(work.prompts, responses, strict=True)]
        scores = judge(**judge_tokenizer(texts, padding=True, return_tensors="pt").to(work.device)).logits
    results = trainer.step(queries, responses, list(scores[:, 1].float()))
    turns.seconds["reference"] = results["time/ppo/forward_pass"]
    turns.end(sum(map(len, responses)))
turns.begin()
