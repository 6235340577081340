"""The files of the presets tool-sft and tool-grpo. tests/bench/tool_preset.py measures what they learn."""

import json
import runpy
import subprocess
import sys

from programs import ONE_THREAD, ROOT, Run

PROMPTS = ROOT / "resources" / "prompts"
TOOLS = ("room", "phone", "pay", "car")


def rows_of(name):
    return [json.loads(line) for line in (PROMPTS / f"{name}.jsonl").read_text().splitlines()]


def test_the_recipe_writes_the_shipped_data(tmp_path):
    subprocess.run([sys.executable, "-B", ROOT / "recipes" / "preset_data.py", tmp_path], check=True)
    assert (tmp_path / "staff-eval.jsonl").exists()
    for file in tmp_path.iterdir():
        assert file.read_bytes() == (PROMPTS / file.name).read_bytes(), file.name


def test_sft_shows_none_of_the_tools_and_eval_asks_about_new_people():
    shown = {tool["function"]["name"] for row in rows_of("calls-train") for tool in row["tools"]}
    assert shown.isdisjoint(TOOLS)
    staff = runpy.run_path(str(ROOT / "recipes" / "preset_data.py"))["STAFF"].split()

    def people(name):
        return {word for row in rows_of(name) for word in row["prompt"].rstrip("?").split()} & set(staff)

    assert len(people("staff-eval")) == 16
    assert people("staff-eval").isdisjoint(people("staff-train"))


def test_only_the_exact_answer_from_the_policy_is_correct():
    correct = runpy.run_path(str(ROOT / "resources" / "python" / "staff_tools.py"))["correct"]
    endings = [("assistant", "123"), ("assistant", "123 or 456"), ("tool", "123")]
    assert correct([[{"role": role, "content": text}] for role, text in endings], ["123"] * 3) == [1, 0, 0]


def test_both_stages_run_on_a_tiny_model_and_share_the_template(tmp_path):
    from tool_models import save_tool_model

    brief = ONE_THREAD | {"steps": 1, "data.eval": None, "batch.prompts": 1, "policy.precision": "float32"}
    save_tool_model(tmp_path / "model")
    stage = Run(tmp_path / "sft").train(brief | {"policy.model": tmp_path / "model"}, config="tool-sft")
    run = Run(tmp_path / "grpo").train(brief | {"policy.model": stage.folder}, config="tool-grpo")
    tools = '<|im_start|>system\nTools: "room"(name) "phone"(name) "pay"(name) "car"(name)<|im_end|>\n'
    assert {sample["prompt"].partition("<|im_start|>user")[0] for sample in run.samples(1)} == {tools}
