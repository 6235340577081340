"""A real GRPOTrainer job on a tiny random model, with the callback: trl_job.py FOLDER [gate|crash].

With `gate` it waits in step 3 until FOLDER/go exists. With `crash` a reward raises in step 4, the script
catches that, and a new trainer resumes from step 2. Beside the run it leaves TRL's own log, and what each
rank's reward function was given.
"""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))

import torch
from datasets import Dataset
from reins_watch import ReinsCallback
from small_models import save_policy
from transformers import PreTrainedTokenizerFast
from trl import GRPOConfig, GRPOTrainer

folder, mode = Path(sys.argv[1]), sys.argv[2]
rank, ranks = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
model = save_policy(folder / f"model-{rank}", eos_token_id=256)
words = ["one", "two", "three", "four", "five", "six", "seven", "eight"]
seen = []
# On CPU ranks, transformers loads its optimizer to "cpu:0", which torch.load does not know.
torch.serialization.register_package(0, lambda _: None, lambda data, to: data if to == "cpu:0" else None)


def letters(prompts, completions, completion_ids, trainer_state, **others):
    step = trainer_state.global_step + 1
    while mode == "gate" and step == 3 and "held" not in prompts[0] and not (folder / "go").exists():
        time.sleep(0.05)
    if crashes and step == 4 and "held" not in prompts[0]:
        raise ValueError("the reward broke")
    seen.extend(zip(prompts, completions, map(len, completion_ids), strict=True))
    return [float(sum(c.isalpha() for c in text)) for text in completions]


def short_word(word, **others):
    return [1.0 if len(each) == 3 else None for each in word]


def make_trainer():
    settings = GRPOConfig(
        output_dir=folder / "tiny-grpo",
        max_steps=4,
        per_device_train_batch_size=4 // ranks,
        gradient_accumulation_steps=2,
        per_device_eval_batch_size=4 // ranks,
        num_generations=4,
        max_completion_length=6,
        learning_rate=1e-2,
        beta=0.1,
        reward_weights=[1.0, 0.5],
        logging_steps=1,
        eval_strategy="steps",
        eval_steps=2,
        save_steps=2,
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        disable_tqdm=True,
        report_to="none",
    )
    end = "<|endoftext|>"
    return GRPOTrainer(
        model=str(model),
        reward_funcs=[letters, short_word],
        args=settings,
        train_dataset=Dataset.from_dict({"prompt": [f"Say {word}:" for word in words], "word": words}),
        eval_dataset=Dataset.from_dict({"prompt": ["held one", "held four"], "word": ["one", "four"]}),
        processing_class=PreTrainedTokenizerFast(
            tokenizer_file=str(model / "tokenizer.json"), eos_token=end, pad_token=end, padding_side="left"
        ),
        callbacks=[ReinsCallback()],
    )


crashes = mode == "crash"
trainer = make_trainer()
with suppress(ValueError if crashes else ()):
    trainer.train()
if crashes:
    crashes = False
    status = folder / "tiny-grpo" / "reins" / "status.json"
    while rank == 0 and json.loads(status.read_text())["state"] != "failed":
        time.sleep(0.05)
    trainer = make_trainer()
    trainer.train(resume_from_checkpoint=True)
(folder / f"seen-{rank}.json").write_text(json.dumps(seen))
if rank == 0:
    (folder / "log.json").write_text(json.dumps(trainer.state.log_history))
