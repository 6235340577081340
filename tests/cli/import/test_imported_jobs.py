"""Jobs as users of TRL and trlX write them are imported, and then train."""

import json

import pytest
from imports import DDP, imported, refusal
from programs import Run, reins, relative_difference, set_flags

ZERO = """
    compute_environment: LOCAL_MACHINE
    deepspeed_config:
      gradient_accumulation_steps: 1
      offload_optimizer_device: none
      zero3_init_flag: true
      zero_stage: {stage}
    distributed_type: DEEPSPEED
    downcast_bf16: no
    mixed_precision: 'no'
    num_machines: 1
    num_processes: {processes}
"""
LETTERS = [{"type": "regex", "pattern": "[a-z]", "measure": "count"}]


@pytest.fixture
def train(job, tmp_path):
    """Imports with the tiny policy and a local file of prompts, and trains what is printed."""

    def train(name, *files, settings):
        small = {key: job[key] for key in ("policy.model", "data.train")}
        small |= {"steps": 2, "devices.type": "cpu", "devices.threads": 1}
        config = tmp_path / f"{name}.json"
        config.write_text(reins("import", *files, *set_flags(small | settings)).stdout)
        run = Run(tmp_path / name).train({}, config=config)
        assert (run.status()["state"], run.status()["step"]) == ("finished", 2)
        return run

    return train


@pytest.mark.slow
def test_lora_with_a_reward_adapter_trains_on_two_ranks_as_on_one(job, write, train, tmp_path):
    from small_models import save_adapter

    save_adapter(tmp_path / "reward-adapter", job["policy.model"], labels=1)
    script = write(
        "multi_adapter.py",
        """
        from dataclasses import dataclass, field
        from peft import LoraConfig
        from transformers import HfArgumentParser
        from trl import AutoModelForCausalLMWithValueHead, PPOConfig, PPOTrainer

        @dataclass
        class Options:
            base: str = field(default="huggyllama/llama-7b")
            scorer: str = "reward-adapter"
            scale: bool = True

        options = HfArgumentParser(Options).parse_args_into_dataclasses()[0]
        adapter = LoraConfig(r=4, lora_alpha=8, lora_dropout=0.05, bias="none", task_type="CAUSAL_LM")
        model = AutoModelForCausalLMWithValueHead.from_pretrained(
            options.base, peft_config=adapter, reward_adapter=options.scorer
        )
        config = PPOConfig(batch_size=4, mini_batch_size=1, gradient_accumulation_steps=2, ppo_epochs=1,
                           use_score_scaling=options.scale, use_score_norm=True, score_clip=0.5)
        trainer = PPOTrainer(config, model, ref_model=None, tokenizer=tokenizer, dataset=dataset)
        generation_kwargs = {"top_k": 0.0, "top_p": 0.9, "do_sample": True, "max_new_tokens": 8,
                             "pad_token_id": tokenizer.pad_token_id}
        for batch in trainer.dataloader:
            responses = trainer.generate(batch["input_ids"], return_prompt=False, **generation_kwargs)
        """,
    )
    files = script, write("ddp.yaml", DDP.format(2, "all"))
    config, notes = imported(*files)
    assert config["policy"]["model"] == "huggyllama/llama-7b"
    assert config["policy"]["lora"] == {"rank": 4, "alpha": 8, "targets": ["q_proj", "v_proj"]}
    assert config["rewards"] == [{"type": "adapter", "path": str(tmp_path / "reward-adapter")}]
    assert config["algorithm"]["score"] == {"scale": True, "center": True, "clip": 0.5}
    assert config["generation"] == {"max_new_tokens": 8, "top_p": 0.9, "top_k": 0}
    assert config["batch"] == {"prompts": 8, "mini": 4, "micro": 1, "epochs": 1}
    assert "Dropout is always off" in notes["peft_config.lora_dropout"]
    assert "Still to add" in notes["data.train"]

    two = train("two", *files, settings={})
    one = train("one", *files, settings={"devices.ranks": 1})
    assert {sample["rank"] for sample in two.samples()} == {0, 1}
    assert [s["tokens"]["ids"] for s in two.samples()] == [s["tokens"]["ids"] for s in one.samples()]
    assert relative_difference(two.tensors(2, "first_moment"), one.tensors(2, "first_moment")) < 1e-4


@pytest.mark.slow
def test_sentiment_on_eight_ranks_generates_and_counts_truncated_reward_inputs(job, write, train):
    script = write(
        "sentiment.py",
        """
        from transformers import pipeline
        from trl import PPOConfig, PPOTrainer
        from trl.core import LengthSampler

        config = PPOConfig(model_name="lvwerra/gpt2-imdb", learning_rate=1.41e-5, log_with="wandb",
                           batch_size=1, mini_batch_size=1, ppo_epochs=1)
        sent_kwargs = {"return_all_scores": True, "function_to_apply": "none"}
        trainer = PPOTrainer(config, model, ref_model, tokenizer)
        judge = pipeline("sentiment-analysis", model="lvwerra/distilbert-imdb", device=trainer.device)
        output_length_sampler = LengthSampler(4, 16)
        gen_kwargs = {"min_length": -1, "top_k": 0.0, "top_p": 1.0, "do_sample": True}
        for batch in trainer.dataloader:
            gen_kwargs["max_new_tokens"] = output_length_sampler()
            response = trainer.generate(query, **gen_kwargs)
        """,
    )
    files = script, write("ddp.yaml", DDP.format(8, "all"))
    config, _ = imported(*files)
    assert config["devices"] == {"ranks": 8}
    assert config["generation"] == {"random_limit_from": 4, "max_new_tokens": 15, "top_p": 1.0, "top_k": 0}
    (reward,) = config["rewards"]
    assert [reward[key] for key in ("model", "label", "output")] == [
        "lvwerra/distilbert-imdb",
        "POSITIVE",
        "logit",
    ]

    # The classifier has 64 positions, and a token for each letter.
    prompts = write("reviews.txt", "Short\n" + "abcdefghij" * 7 + "\n")
    settings = {"data.train": prompts, "rewards.0.model": job["rewards"][0]["model"], "devices.ranks": 2}
    run = train("run", *files, settings=settings)
    assert len(run.samples(1)) == 8
    assert run.metrics(1)["reward/cut"] == 4


TRLX = """
    train:
      seq_length: 64
      epochs: 100
      total_steps: 1_000
      batch_size: 2
      checkpoint_interval: 100000000
      eval_interval: 100
      pipeline: "PromptPipeline"
      trainer: "AcceleratePPOTrainer"
    model: {model_path: "lvwerra/gpt2-imdb", num_layers_unfrozen: 2}
    tokenizer: {tokenizer_path: "gpt2", truncation_side: "right"}
    optimizer:
      name: "adamw"
      kwargs: {lr: &rate 1e-4, betas: [0.9, 0.95], eps: 1.0e-8}
    scheduler:
      name: "cosine_annealing"
      kwargs: {T_max: 10000, eta_min: *rate}
    method:
      name: "ppoconfig"
      num_rollouts: 3
      chunk_size: 2
      ppo_epochs: 2
      init_kl_coef: 0.05
      target: null
      vf_coef: 1
      scale_reward: "running"
      ref_mean: null
      cliprange_reward: 10
      gen_kwargs: {max_new_tokens: 12, min_length: 2, top_k: 0.0, top_p: 1.0, do_sample: True}
"""


@pytest.mark.slow
def test_a_trlx_job_generates_under_zero_3_whatever_the_lengths(write, train):
    files = write("ppo_config.yml", TRLX), write("zero3.yaml", ZERO.format(stage=3, processes=2))
    config, notes = imported(*files)
    assert config["policy"] == {"model": "lvwerra/gpt2-imdb", "precision": "float32", "trainable_layers": 2}
    assert config["devices"] == {"ranks": 2, "sharding": "full"}
    # Two chunks of 2 on each process, so 2 epochs make 4 updates a step.
    assert config["batch"] == {"prompts": 8, "mini": 4, "micro": 2, "epochs": 2}
    assert (config["steps"], config["eval"]["every"], config["seed"]) == (100, 25, 1000)
    assert config["data"]["max_prompt_tokens"] == 64 - 12
    optimizer = {"lr": 1e-4, "beta1": 0.9, "beta2": 0.95, "eps": 1e-8, "weight_decay": 0.01}
    assert config["optimizer"] == optimizer | {"schedule": "constant", "max_grad_norm": None}
    assert config["algorithm"]["kl"] == {"coef": 0.05, "target": None, "horizon": 10000}
    assert "biases the KL" in notes["method.gen_kwargs.min_length"]
    assert "Still to add" in notes["rewards"]

    run = train("run", *files, settings={"rewards": LETTERS})
    lengths = {len(sample["tokens"]["logprob"]) for sample in run.samples()}
    assert len(lengths) > 1
    assert min(lengths) > 2


def test_an_update_above_the_batch_is_refused_with_the_arithmetic_and_fixes_that_work(write):
    ppo = {"batch_size": 16, "mini_batch_size": 8, "gradient_accumulation_steps": 4}
    message = refusal(write("a.json", ppo))
    assert message.count("error:") == 1
    assert "32 samples" in message
    assert "mini_batch_size 8 × gradient_accumulation_steps 4), but batch_size is 16" in message
    assert (
        "Lower gradient_accumulation_steps to 2, raise batch_size to 32, or add --set batch.mini=16"
        in message
    )
    assert imported(write("b.json", ppo | {"gradient_accumulation_steps": 2}))[0]["batch"]["mini"] == 16
    assert imported(write("a.json", ppo), settings={"batch.mini": 16})[0]["batch"]["mini"] == 16
    assert "batch.mini" in refusal(write("a.json", ppo), settings={"batch.mini": 17})

    deepspeed = write("ds.json", {"zero_optimization": {"stage": 1}, "gradient_accumulation_steps": 3})
    assert "train.batch_size 2 × gradient_accumulation_steps 3" in refusal(write("x.yml", TRLX), deepspeed)
    grpo = {"per_device_train_batch_size": 8, "gradient_accumulation_steps": 4, "steps_per_generation": 2}
    assert "only 16 are generated" in refusal(write("c.json", grpo | {"num_iterations": 2}))
    batch = imported(write("c.json", grpo))[0]["batch"]
    assert (batch["prompts"], batch["samples_per_prompt"], batch["mini"]) == (4, 8, 32)


@pytest.mark.slow
def test_one_selected_gpu_needs_no_device_ids_and_more_ranks_than_gpus_are_refused(
    job, write, train, tmp_path
):
    script = write(
        "one_gpu.py",
        """
        import os
        os.environ["CUDA_VISIBLE_DEVICES"] = "1"
        from trl import PPOConfig, PPOTrainer

        def collator(rows):
            return {key: [row[key] for row in rows] for key in rows[0]}

        trainer = PPOTrainer(PPOConfig(batch_size=2, mini_batch_size=2), model, data_collator=collator)
        trainer.generate(queries, top_k=0.0, max_new_tokens=4)
        """,
    )
    assert "honours it" in imported(script)[1]["env.CUDA_VISIBLE_DEVICES"]
    train("run", script, settings={"rewards": LETTERS, "devices.ranks": 1})
    assert "2 processes need a GPU each, but it lists 1" in refusal(
        script, write("a.yaml", DDP.format(2, "all"))
    )

    ppo = write("ppo.json", {"batch_size": 2, "mini_batch_size": 2})
    assert "accelerate.gpu_ids" in refusal(ppo, write("b.yaml", DDP.format(2, "3")))
    small = {key: job[key] for key in ("policy.model", "data.train", "rewards")}
    config, _ = imported(ppo, write("c.yaml", DDP.format(1, "1")), settings=small)
    assert config["devices"] == {"ranks": 1, "ids": [1]}
    done = reins("check", write("job.json", config), expect=2, env={"CUDA_VISIBLE_DEVICES": ""})
    assert "devices.ids" in done.stderr


def test_a_file_for_trls_command_line_trains_dpo_for_its_epochs(write, train):
    pairs = [{"prompt": f"Say {n}:", "chosen": " yes", "rejected": " no"} for n in range(8)]
    data = write("pairs.json", pairs)
    file = write(
        "job.yaml",
        """
        model_name_or_path: Qwen/Qwen2.5-0.5B-Instruct
        dataset_name: trl-lib/ultrafeedback_binarized
        use_peft: yes
        lora_r: 4
        beta: 0.2
        loss_type: ipo
        learning_rate: 5e-7
        num_train_epochs: 1
        per_device_train_batch_size: 2
        gradient_accumulation_steps: 2
        hub_token: hf_secret
        learning_rat: 3
        warmup_rato: 0.1
        """,
    )
    config, notes = imported(file)
    assert config["algorithm"] == {"name": "dpo", "beta": 0.2}
    assert config["policy"]["lora"] == {"rank": 4, "alpha": 32, "targets": ["q_proj", "v_proj"]}
    assert (config["optimizer"]["lr"], config["optimizer"]["schedule"]) == (5e-7, "linear")
    assert "sigmoid" in notes["loss_type"]
    assert config["data"]["train"].startswith("hf://datasets/trl-lib/ultrafeedback_binarized")
    assert "--set steps=N" in notes["num_train_epochs"]
    assert "no counterpart" in notes["learning_rat"]
    assert "Did you mean warmup_ratio?" in notes["warmup_rato"]
    assert "hub_token" in notes
    assert "hf_secret" not in json.dumps([config, notes])
    assert imported(file, settings={"data.train": data})[0]["steps"] == 8 / 4
    unclear = {"data.train": write("odd.json", [{"a": "x", "b": "y"}] * 9)}
    assert imported(file, settings=unclear)[0]["steps"] == 3
    broken = {"data.train": write("broken.json", "[{")}
    assert "could not be counted" in imported(file, settings=broken)[1]["num_train_epochs"]
    train("run", file, settings={"data.train": data, "devices.ranks": 1})


GRPO_SCRIPT = """
    from pathlib import Path

    RATE = 3 * 10**-3
    Path(__file__).with_suffix(".ran").touch()

    def short(completions, **kwargs):
        return [-len(text) for text in completions]

    def main(group=2):
        from trl import GRPOConfig, GRPOTrainer
        from trl.rewards import think_format_reward

        args = GRPOConfig(learning_rate=RATE, num_generations=group, per_device_train_batch_size=group * 2,
                          max_completion_length=6, loss_type="dr_grpo", scale_rewards=False, seed=pick(),
                          reward_weights=[0.5, 2.0])
        if cluster_is_large():
            args.beta = 0.1
        GRPOTrainer(model="Qwen/Qwen2-0.5B", reward_funcs=[short, think_format_reward], args=args).train()

"""


@pytest.mark.slow
def test_a_script_is_read_but_not_run_and_its_reward_function_then_trains(write, train):
    script = write("job.py", GRPO_SCRIPT + '    if __name__ == "__main__":\n        main()\n')
    config, notes = imported(script)
    assert not script.with_suffix(".ran").exists()
    assert config["optimizer"]["lr"] == 3 * 10**-3
    assert (config["algorithm"]["mean"], config["algorithm"]["divide_by_std"]) == ("constant", False)
    assert [(reward["type"], reward["weight"]) for reward in config["rewards"]] == [
        ("python", 0.5),
        ("regex", 2),
    ]
    assert "line 15" in notes["seed"]
    assert "line 18" in notes["beta"]
    run = train("run", script, settings={"devices.ranks": 1})
    assert all(sample["rewards"]["short"] == -len(sample["response"]) for sample in run.samples())

    assert len(imported(write("bare.py", GRPO_SCRIPT + "    main()\n"))[0]["rewards"]) == 2
    config, notes = imported(write("nested.py", GRPO_SCRIPT + "    def start(): main()\n    start()\n"))
    assert [(reward["type"], reward["weight"]) for reward in config["rewards"]] == [("regex", 2)]
    assert "would start its training" in notes["reward_funcs.short"]


def test_a_trlx_script_changes_its_default_configuration(write):
    script = """
        import trlx
        from peft import LoraConfig, TaskType
        from trlx.data.default_configs import TRLConfig, default_ppo_config

        config = TRLConfig.update(default_ppo_config().to_dict(), {"train.batch_size": 16})
        config = config.evolve(method=dict(gen_kwargs=dict(temperature=0.7)))
        config.optimizer.kwargs["lr"] = config.scheduler.kwargs["eta_min"] = 1e-5
        config.model.peft_config = LoraConfig(r=2, task_type=TaskType.CAUSAL_LM)
        trlx.train("gpt2-large", reward_fn=score, config=config, stop_sequences=["Human:"])
    """
    config, notes = imported(write("job.py", script))
    lora = {"rank": 2, "alpha": 8, "targets": ["c_attn"]}
    assert config["policy"] == {"model": "gpt2-large", "precision": "float32", "lora": lora}
    assert config["batch"] == {"prompts": 128, "mini": 16, "micro": 16, "epochs": 4}
    assert [config["optimizer"][key] for key in ("lr", "beta2", "schedule")] == [1e-5, 0.95, "constant"]
    sampling = {"max_new_tokens": 40, "temperature": 0.7, "top_p": 1.0, "top_k": 0}
    assert config["generation"] == sampling | {"stop_strings": ["Human:"]}
    assert "nothing with an adapter" in notes["model.num_layers_unfrozen"]


@pytest.mark.parametrize(
    "name, content, expected_text",
    [
        ("a.yml", TRLX.replace("ppoconfig", "ilqlconfig"), "ilqlconfig"),
        ("a.yml", TRLX.replace("unfrozen: 2", "unfrozen: 0"), "no layer of the policy"),
    ],
)
def test_what_cannot_be_imported_is_refused_by_name(write, name, content, expected_text):
    assert expected_text in refusal(write(name, content))


def test_epochs_over_finished_conversations_become_steps(write, tmp_path):
    chat = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]
    (tmp_path / "chats.jsonl").write_text((json.dumps({"messages": chat}) + "\n") * 20)
    script = write("train.py", "SFTConfig(per_device_train_batch_size=4, num_train_epochs=2)")
    done = reins("import", script, "--set", f"data.train={tmp_path / 'chats.jsonl'}")
    assert json.loads(done.stdout)["steps"] == 10
