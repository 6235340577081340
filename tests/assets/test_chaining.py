"""A run as another's policy, reward or critic, and the checks on those models."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from algorithm_jobs import PAIRS
from programs import Run, answers, reins, set_flags, write_rows
from references import assert_samples_come_from, load_policy
from small_models import save_adapter, save_classifier, save_family, save_policy

QUICK = {"steps": 2, "devices.ranks": 1, "checkpoint.every": 1, "eval.every": 1, "batch": {"prompts": 4}}


def check(settings, expect=0, config="offline", env=None):
    return json.loads(reins("check", config, "--json", *set_flags(settings), expect=expect, env=env).stdout)


def messages(settings, expect=2, **more):
    return {p["key"]: f"{p['message']} {p['fix']}" for p in check(settings, expect, **more)["problems"]}


def exports(run):
    return sorted(path for path in (run.folder / "exports").iterdir() if path.is_dir())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    write_rows(folder / "texts.jsonl", [{"prompt": p, "completion": c} for p, c, _ in PAIRS])
    write_rows(folder / "pairs.jsonl", [{"prompt": p, "chosen": c, "rejected": r} for p, c, r in PAIRS])
    return folder


def offline(name, folder):
    file = folder / ("texts.jsonl" if name == "sft" else "pairs.jsonl")
    return QUICK | {"algorithm": {"name": name}, "rewards": [], "data": {"train": file, "eval": file}}


@pytest.fixture(scope="module")
def sft(folder):
    return Run(folder / "sft").train(offline("sft", folder) | {"policy.model": save_policy(folder / "base")})


@pytest.fixture(scope="module")
def scorer(folder, sft):
    settings = offline("reward_model", folder) | {"policy.model": sft.folder, "policy.lora": {"rank": 2}}
    return Run(folder / "scorer").train(settings)


@pytest.fixture
def copied(sft, tmp_path):
    return Run(shutil.copytree(sft.folder, tmp_path / "sft", ignore=shutil.ignore_patterns("exports")))


def test_an_sft_export_stops_where_it_was_taught_to(sft, folder, tmp_path):
    settings = offline("sft", folder) | {"policy.model": folder / "base", "generation.stop_tokens": ["#"]}
    reins("export", Run(tmp_path / "run").train(settings).folder, "--out", tmp_path / "out")
    (stop,) = answers("tokenize", "--model", tmp_path / "out", lines=[{"text": "#"}])[0]["ids"]
    ends = json.loads((folder / "base" / "config.json").read_text())["eos_token_id"]
    assert set(load_policy(tmp_path / "out").generation_config.eos_token_id) == {*ends, stop}


def test_sft_and_a_reward_model_lead_into_ppo(sft, scorer, tmp_path):
    rewards = [{"type": "adapter", "path": scorer.folder}, {"type": "classifier", "model": scorer.folder}]
    run = Run(tmp_path / "ppo").train(
        QUICK
        | {"policy.model": sft.folder, "policy.lora": {}, "algorithm.critic.model": scorer.folder}
        | {"rewards": rewards, "data.eval": None}
    )
    assert not [event for event in run.records("events") if event["type"] == "warning"]
    reins("export", sft.folder, "--out", tmp_path / "tuned")
    assert_samples_come_from(load_policy(tmp_path / "tuned"), run.samples(1))
    for sample in run.samples():
        assert sample["rewards"]["adapter"] == pytest.approx(sample["rewards"]["classifier"], abs=1e-4)
    config = run.json("config.json")
    assert config["algorithm"]["critic"]["model"] == config["rewards"][0]["path"]
    assert {config["rewards"][0]["path"], config["rewards"][1]["model"]} == set(map(str, exports(scorer)))

    assert any(name.startswith("critic.") for name in run.tensors(2, "weights"))
    for flags in ([], ["--merge"]):
        reins("export", run.folder, "--out", tmp_path / f"out{len(flags)}", *flags)
        (weights,) = (tmp_path / f"out{len(flags)}").glob("*.safetensors")
        assert b"critic." not in weights.read_bytes()
    assert check({"policy.model": sft.folder, "policy.adapter": run.folder})["problems"] == []
    assert "cannot change" in run.resume({"algorithm.critic": None}, expect=2).stderr
    run.resume({"algorithm.critic.lr": 0.01})


def test_a_child_outlives_its_parents_checkpoints(copied, tmp_path):
    child = Run(tmp_path / "child").train(QUICK | {"policy.model": f"{copied.folder}@1", "data.eval": None})
    reins("export", copied.folder, "--step", 1, "--out", tmp_path / "first")
    shutil.rmtree(copied.folder / "checkpoints")
    child.resume({"steps": 3})
    assert_samples_come_from(load_policy(tmp_path / "first"), child.samples(3), "ref_logprob")
    assert "has no checkpoint" in messages({"policy.model": copied.folder})["policy.model"]


def test_checks_at_once_share_one_export_and_clear_up_after_a_killed_one(copied):
    (copied.folder / "exports" / ".unfinished-left").mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        list(pool.map(check, [{"policy.model": copied.folder}] * 4))
    (export,) = exports(copied)
    written = (export / "model.safetensors").stat().st_mtime_ns
    check({"policy.model": f"{copied.folder}@2"})
    assert exports(copied) == [export]
    assert (export / "model.safetensors").stat().st_mtime_ns == written


def test_a_step_that_is_made_again_is_exported_again(copied):
    check({"policy.model": copied.folder})
    shutil.rmtree(copied.checkpoint(2))
    copied.resume({"optimizer.lr": 0.1})
    check({"policy.model": copied.folder})
    assert len({(export / "model.safetensors").read_bytes() for export in exports(copied)}) == 2


def test_a_run_is_found_by_name_and_beside_the_file_and_best_is_its_lowest_loss(copied, tmp_path):
    records = copied.records("metrics")
    for record, loss in zip(records, (0.1, 0.5, 0.7), strict=True):
        record["eval/loss/total"] = loss
    write_rows(copied.folder / "metrics.jsonl", records)
    check({"policy.model": "sft@best"}, env={"REINS_RUNS": str(tmp_path)})
    assert [export.name[:11] for export in exports(copied)] == ["step-000001"]

    (tmp_path / "p.txt").write_text("a\n")
    config = {"policy": {"model": "sft@2"}, "data": {"train": "p.txt"}, "generation": {"max_new_tokens": 4}}
    config["rewards"] = [{"type": "regex", "pattern": "a"}]
    (tmp_path / "next.json").write_text(json.dumps(config))
    check({}, config=tmp_path / "next.json")
    first, second = exports(copied)
    for command, name, export in (
        ("tokenize", copied.folder, second),
        ("logprobs", f"{copied.folder}@1", first),
    ):
        assert answers(command, "--model", name, lines=[{"text": "It is"}]) == answers(
            command, "--model", export, lines=[{"text": "It is"}]
        )


def test_the_wrong_kind_of_run_is_refused_with_the_right_use(sft, scorer):
    for settings, key, words in [
        ({"policy.model": scorer.folder}, "policy.model", "cannot generate"),
        ({"policy.adapter": sft.folder}, "policy.adapter", "a full model"),
        ({"rewards": [{"type": "classifier", "model": sft.folder}]}, "rewards[0].model", "produces no score"),
        ({"policy.model": f"{sft.folder}@7"}, "policy.model", "one of 1, 2"),
        ({"policy.model": f"{sft.folder}-2@best"}, "policy.model", "no run at"),
    ]:
        assert words in messages(settings)[key]


def test_a_live_run_needs_a_step(live):
    run = live(**{"devices.ranks": 1})
    reins("pause", run.folder)
    reins("checkpoint", run.folder)
    assert "RUN@STEP" in messages({"policy.model": run.folder})["policy.model"]
    check({"policy.model": f"{run.folder}@{run.status()['step']}"})


def test_a_model_with_a_manifest_of_its_own_is_no_run(tmp_path):
    (save_policy(tmp_path / "a@1") / "manifest.json").write_text("{}")
    check({"policy.model": tmp_path / "a@1"})


def test_a_critic_must_read_the_policys_samples(tmp_path):
    policy = save_policy(tmp_path / "policy")
    shuffled = save_policy(tmp_path / "shuffled")
    spec = json.loads((shuffled / "tokenizer.json").read_text())
    words = spec["model"]["vocab"]
    words["a"], words["b"] = words["b"], words["a"]
    (shuffled / "tokenizer.json").write_text(json.dumps(spec))
    for critic, more, said in [
        (save_classifier(tmp_path / "encoder"), {}, "is an encoder"),
        (shuffled, {}, '"a" to the policy and "b" to it'),
        (save_policy(tmp_path / "short", n_positions=32), {}, "reads 32 tokens, and a sample may have 96"),
        (save_adapter(tmp_path / "one", policy, labels=1), {}, "Set policy.lora"),
        (save_adapter(tmp_path / "two", policy, labels=2), {"policy.lora": {}}, "has 2 outputs"),
        (save_family(tmp_path / "llama", "llama"), {"policy.lora.targets": ["c_attn"]}, "no such layer"),
    ]:
        found = messages({"policy.model": policy, "algorithm.critic.model": critic} | more)
        assert said in found["algorithm.critic.model"]
    check(
        {"policy.model": policy, "algorithm.critic.model": tmp_path / "short", "data.max_prompt_tokens": 16}
    )


def test_a_head_that_is_replaced_is_told_of(folder, tmp_path):
    settings = offline("reward_model", folder)
    two = messages(settings | {"policy.model": save_classifier(tmp_path / "two")}, 0)
    assert "has 2 outputs" in two["policy.model"]
    one = save_classifier(tmp_path / "one", labels=("score",))
    assert "policy.model" not in messages(settings | {"policy.model": one}, 0)


def test_the_memory_figure_counts_the_models_that_an_algorithm_holds(folder, tmp_path):
    policy = save_policy(tmp_path / "policy", n_embd=256)
    weights = (policy / "model.safetensors").stat().st_size

    def memory(settings):
        single = {"policy.model": policy, "batch": {"prompts": 1}, "eval.generations": 0, "devices.ranks": 1}
        figures = check(settings | single)["memory"]
        assert sum(figures["parts"].values()) == pytest.approx(figures["per_rank_bytes"], abs=6)
        return figures["parts"]

    def in_models(settings):
        parts = memory(settings)
        return (parts["weights"] + parts["optimizer"]) / weights

    def total(settings):
        return sum(memory(settings).values()) / weights

    # A trained model has a gradient and two moments too, and a reference is one more copy.
    assert in_models(offline("sft", folder)) == pytest.approx(4, rel=0.01)
    assert in_models(offline("reward_model", folder)) == pytest.approx(4, rel=0.01)
    assert in_models(offline("dpo", folder)) == pytest.approx(5, rel=0.01)
    assert in_models({"algorithm.critic": {}}) - in_models({}) == pytest.approx(4, rel=0.01)
    assert (
        memory(offline("sft", folder))["activations"] < memory(offline("reward_model", folder))["activations"]
    )
    assert total({"algorithm.critic": {}}) - total({}) == pytest.approx(4, abs=0.4)
    assert total(offline("sft", folder)) < total(offline("reward_model", folder))


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"devices.offload": True}, "devices.offload"),
        ({"algorithm": {"name": "grpo"}, "generation.temperature": 0.01}, "generation.temperature"),
        ({"algorithm": {"name": "grpo", "clip_high": 0.28}, "batch.epochs": 1}, "algorithm.clip_high"),
        (
            {
                "algorithm": {"name": "rloo", "mask_truncated": True, "kl": {"coef": 0}},
                "generation.min_new_tokens": 16,
            },
            "algorithm.mask_truncated",
        ),
        ({"algorithm.critic": {}, "algorithm.value_weight": 0}, "algorithm.value_weight"),
    ],
)
def test_a_setting_that_cannot_act_gets_a_warning(settings, key):
    assert list(messages(settings, 0)) == [key]


def test_an_offline_run_hears_nothing_of_the_kl(folder):
    assert "generation.top_k" not in messages(offline("dpo", folder) | {"generation.top_k": 5}, 0)
