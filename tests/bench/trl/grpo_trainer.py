"""Current TRL's GRPO with no gradient checkpointing, one group per micro-batch, and one generation batch."""

import tempfile

from datasets import Dataset
from peft import LoraConfig
from transformers import TrainerCallback
from trl import GRPOConfig, GRPOTrainer
from turns import Turns

turns = Turns()
work = turns.work
lengths = []


class TakeTurns(TrainerCallback):
    def on_step_begin(self, *arguments, **named):
        turns.begin()
        lengths.clear()

    def on_step_end(self, *arguments, **named):
        # So far it has held the whole rollout.
        turns.seconds["reference"] -= turns.seconds["generate"] + turns.seconds["reward"]
        turns.end(sum(lengths))


def characters(completions, completion_ids, **columns):
    lengths.extend(map(len, completion_ids))
    return [float(len(text)) for text in completions]


with tempfile.TemporaryDirectory() as scratch:
    config = GRPOConfig(
        scratch,
        max_steps=work.steps,
        num_generations=work.samples_per_prompt,
        per_device_train_batch_size=work.samples_per_prompt,
        gradient_accumulation_steps=len(work.prompts),
        max_completion_length=work.new_tokens,
        generation_kwargs={"min_new_tokens": work.new_tokens},
        beta=0.04,
        learning_rate=1e-5,
        gradient_checkpointing=False,
        bf16=work.precision == "bfloat16",
        model_init_kwargs={"dtype": work.precision},
        use_cpu=work.device == "cpu",
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    trainer = GRPOTrainer(
        work.model,
        characters,
        config,
        Dataset.from_dict({"prompt": work.prompts}),
        callbacks=[TakeTurns()],
        peft_config=LoraConfig(r=16, lora_alpha=32, target_modules="all-linear", task_type="CAUSAL_LM"),
    )
    trainer._generate = turns.timed("generate", trainer._generate)
    trainer._calculate_rewards = turns.timed("reward", trainer._calculate_rewards)
    trainer._generate_and_score_completions = turns.timed(
        "reference", trainer._generate_and_score_completions
    )
    trainer.train()
turns.begin()
