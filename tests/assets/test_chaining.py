"""One run as another's policy, reward or critic."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from algorithm_jobs import TWO_STEPS, offline_job
from programs import Run, answers, check, problem_texts, reins, write_rows
from references import assert_samples_come_from, load_policy
from small_models import save_policy


def exports(run):
    return sorted(path for path in (run.folder / "exports").iterdir() if path.is_dir())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("runs")


@pytest.fixture(scope="module")
def sft(folder):
    return Run(folder / "sft").train(
        offline_job("sft", folder) | {"policy.model": save_policy(folder / "base")}
    )


@pytest.fixture(scope="module")
def reward_model(folder, sft):
    settings = offline_job("reward_model", folder) | {"policy.model": sft.folder, "policy.lora": {"rank": 2}}
    return Run(folder / "scorer").train(settings)


@pytest.fixture
def copied(sft, tmp_path):
    return Run(shutil.copytree(sft.folder, tmp_path / "sft", ignore=shutil.ignore_patterns("exports")))


@pytest.mark.slow
def test_an_sft_export_stops_where_it_was_taught_to(sft, folder, tmp_path):
    settings = offline_job("sft", folder) | {"policy.model": folder / "base", "generation.stop_tokens": ["#"]}
    reins("export", Run(tmp_path / "run").train(settings).folder, "--out", tmp_path / "out")
    (stop,) = answers("tokenize", "--model", tmp_path / "out", lines=[{"text": "#"}])[0]["ids"]
    ends = json.loads((folder / "base" / "config.json").read_text())["eos_token_id"]
    assert set(load_policy(tmp_path / "out").generation_config.eos_token_id) == {*ends, stop}


@pytest.mark.slow
def test_sft_and_a_reward_model_lead_into_ppo(sft, reward_model, tmp_path):
    rewards = [
        {"type": "adapter", "path": reward_model.folder},
        {"type": "classifier", "model": reward_model.folder},
    ]
    run = Run(tmp_path / "ppo").train(
        TWO_STEPS
        | {"policy.model": sft.folder, "policy.lora": {}, "algorithm.critic.model": reward_model.folder}
        | {"rewards": rewards, "data.eval": None}
    )
    assert not run.events("warning")
    reins("export", sft.folder, "--out", tmp_path / "tuned")
    assert_samples_come_from(load_policy(tmp_path / "tuned"), run.samples(1))
    for sample in run.samples():
        assert sample["rewards"]["adapter"] == pytest.approx(sample["rewards"]["classifier"], abs=1e-4)
    config = run.json("config.json")
    assert config["algorithm"]["critic"]["model"] == config["rewards"][0]["path"]
    assert {config["rewards"][0]["path"], config["rewards"][1]["model"]} == set(
        map(str, exports(reward_model))
    )

    assert any(name.startswith("critic.") for name in run.tensors(2, "weights"))
    for flags in ([], ["--merge"]):
        reins("export", run.folder, "--out", tmp_path / f"out{len(flags)}", *flags)
        (weights,) = (tmp_path / f"out{len(flags)}").glob("*.safetensors")
        assert b"critic." not in weights.read_bytes()
    assert check({"policy.model": sft.folder, "policy.adapter": run.folder})["problems"] == []
    assert "cannot change" in run.resume({"algorithm.critic": None}, expect=2).stderr
    run.resume({"algorithm.critic.lr": 0.01})


@pytest.mark.slow
def test_a_child_outlives_its_parents_checkpoints(copied, tmp_path):
    child = Run(tmp_path / "child").train(
        TWO_STEPS | {"policy.model": f"{copied.folder}@1", "data.eval": None}
    )
    reins("export", copied.folder, "--step", 1, "--out", tmp_path / "first")
    shutil.rmtree(copied.folder / "checkpoints")
    child.resume({"steps": 3})
    assert_samples_come_from(load_policy(tmp_path / "first"), child.samples(3), "ref_logprob")
    assert "has no checkpoint" in problem_texts({"policy.model": copied.folder})["policy.model"]


def test_concurrent_checks_share_one_export_and_clean_up_after_a_killed_one(copied):
    (copied.folder / "exports" / ".unfinished-left").mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        list(pool.map(check, [{"policy.model": copied.folder}] * 4))
    (export,) = exports(copied)
    written = (export / "model.safetensors").stat().st_mtime_ns
    check({"policy.model": f"{copied.folder}@2"})
    assert exports(copied) == [export]
    assert (export / "model.safetensors").stat().st_mtime_ns == written


def test_a_retrained_step_is_exported_again(copied):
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


def test_the_wrong_kind_of_run_is_refused_with_the_right_use(sft, reward_model):
    for settings, key, expected_text in [
        ({"policy.model": reward_model.folder}, "policy.model", "cannot generate"),
        ({"policy.adapter": sft.folder}, "policy.adapter", "a full model"),
        ({"rewards": [{"type": "classifier", "model": sft.folder}]}, "rewards[0].model", "produces no score"),
        ({"policy.model": f"{sft.folder}@7"}, "policy.model", "one of 1, 2"),
        ({"policy.model": f"{sft.folder}-2@best"}, "policy.model", "no run at"),
    ]:
        assert expected_text in problem_texts(settings)[key]


def test_a_live_run_needs_a_step_or_the_queue(live):
    run = live(**{"devices.ranks": 1})
    reins("pause", run.folder)
    reins("checkpoint", run.folder)
    assert "RUN@STEP" in reins("train", "offline", "--set", f"policy.model={run.folder}", expect=2).stderr
    assert check({"policy.model": run.folder})["waits_for"] == [run.folder.name]
    assert "waits_for" not in check({"policy.model": f"{run.folder}@{run.status()['step']}"})


def test_a_model_with_its_own_manifest_is_not_mistaken_for_a_run(tmp_path):
    (save_policy(tmp_path / "a@1") / "manifest.json").write_text("{}")
    check({"policy.model": tmp_path / "a@1"})
