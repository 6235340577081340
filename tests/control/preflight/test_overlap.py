"""Checks on eval sets."""

from programs import problems, write_rows


def write_lines(file, lines):
    file.write_text("".join(f"{line}\n" for line in lines))
    return file


def test_held_out_prompts_that_are_trained_on_are_counted(tmp_path):
    train = write_lines(tmp_path / "train.txt", ["one", "two", "three"])
    mixed = write_lines(tmp_path / "mixed.txt", ["four", "three", "one"])
    more = write_lines(tmp_path / "more.txt", ["two", "six"])
    apart = write_lines(tmp_path / "apart.txt", ["five"])
    found = problems(
        {"data": {"train": train, "eval": mixed}, "eval.sets": {"a": apart, "b": more, "c": train}}
    )
    assert found.keys() == {"data.eval", "eval.sets.b.data", "eval.sets.c.data"}
    assert "2 of 3" in found["data.eval"]["message"] and '"three"' in found["data.eval"]["message"]


def test_an_offline_runs_named_set_is_compared_with_its_training_rows(tmp_path):
    def examples(name, prompts):
        return write_rows(tmp_path / name, [{"prompt": prompt, "completion": name} for prompt in prompts])

    settings = {
        "algorithm": {"name": "sft"},
        "rewards": [],
        "batch": {},
        "data": {"train": examples("a.jsonl", "xy")},
    }
    found = problems(settings | {"eval.sets": {"b": examples("b.jsonl", "yz")}})
    assert "1 of 2" in found["eval.sets.b.data"]["message"]


def test_a_held_out_set_has_no_cache_of_its_own(tmp_path):
    own = {"data": write_lines(tmp_path / "a.txt", ["zz"]), "generation": {"cache_tokens": 999}}
    assert "eval.sets.a.generation.cache_tokens" in problems({"eval.sets": {"a": own}}, expect=2)
