"""`reins report`, read in a real browser."""

import json
import shutil
import statistics

import pytest
from browser import Page
from programs import ONE_THREAD, Run, reins

pytestmark = pytest.mark.slow

MARKUP = """<img src=x.png onerror="document.title=1"></div></title><script>document.title=2</script>&lt;"""
RATES = (0.001, 0.01)


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    prompts = folder / "prompts.jsonl"
    prompts.write_text("".join(json.dumps({"prompt": text}) + "\n" for text in (MARKUP, "b", "c", "d")))
    settings = ONE_THREAD | {"steps": 4, "eval.every": 2, "batch.prompts": 4, "data.eval": prompts}
    return {
        (rate, seed): Run(folder / f"{rate}-{seed}").train(settings | {"optimizer.lr": rate, "seed": seed})
        for rate in RATES
        for seed in (1, 2)
    }


def open_report(tmp_path, *folders):
    reins("report", *folders, "--out", tmp_path / "report.html")
    return Page(tmp_path / "report.html", tmp_path / "profile")


def copy_of(run, tmp_path):
    return Run(shutil.copytree(run.folder, tmp_path / "copy"))


def test_the_report_shows_the_recorded_results_and_loads_nothing(sweep, tmp_path):
    final = {key: run.records("metrics")[-1]["eval/reward/mean"] for key, run in sweep.items()}
    with open_report(tmp_path, *(run.folder for run in sweep.values())) as page:
        assert page.requests == [(tmp_path / "report.html").as_uri()]
        shown = [float(row["Eval reward"]) for row in page.table("results")]
        assert shown == pytest.approx(list(final.values()), rel=1e-3)
        for row, rate in zip(page.table("seeds"), RATES, strict=True):
            mean, deviation = map(float, row["Eval reward"].split(" ± "))
            assert row["Settings"] == f"optimizer.lr={rate}"
            assert mean == pytest.approx(statistics.mean([final[rate, 1], final[rate, 2]]), rel=1e-3)
            assert deviation == pytest.approx(statistics.stdev([final[rate, 1], final[rate, 2]]), rel=0.05)
        assert page.table("differing") == [
            {"Run": f"{rate}-{seed}", "seed": str(seed), "optimizer.lr": str(rate)} for rate, seed in sweep
        ]
        # A higher value is drawn higher, in proportion.
        values = [row["grad/norm"] for run in sweep.values() for row in run.records("metrics")[1:]]
        heights = page.each('[data-metric="grad/norm"] circle', "e.getBoundingClientRect().y")
        assert statistics.correlation(values, heights) < -0.9999
        evaluated = [
            row for row in sweep[0.001, 1].records("samples") if row["split"] == "eval" and row["row"] == 1
        ]
        printable = dict(zip(range(0x2400, 0x2420), range(0x20), strict=True))
        responses = [text.translate(printable) for text in page.each("details[open] .response")]
        assert responses[2:4] == [evaluated[0]["response"], evaluated[-1]["response"]]


def test_text_stays_text(sweep, tmp_path):
    run = copy_of(sweep[0.01, 1], tmp_path)
    (run.folder / "label.json").write_text(json.dumps({"title": MARKUP, "notes": "not for others"}))
    alert = {"type": "alert", "time": 0, "step": 3, "since": 2, "alert": "a", "metric": "m", "setting": "s"}
    with (run.folder / "events.jsonl").open("a") as events:
        events.write(json.dumps(alert | {"text": MARKUP}) + "\n")
    with open_report(tmp_path, run.folder) as page:
        assert page.evaluate("document.title") == MARKUP
        assert page.each("img, script") == []
        assert len(page.requests) == 1
        assert page.table("alerts")[-1] == {"Run": MARKUP, "Step": "3", "Alert": MARKUP}
        assert page.each(".prompt")[0] == MARKUP
    assert "not for others" not in (tmp_path / "report.html").read_text()


def test_a_long_curve_keeps_its_spike_and_marks_a_nan(sweep, tmp_path):
    run = copy_of(sweep[0.01, 1], tmp_path)
    special = {7777: 100.0, 12345: "nan"}
    rows = ({"step": step, "grad/norm": special.get(step, step % 2)} for step in range(1, 20001))
    (run.folder / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    with open_report(tmp_path, run.folder) as page:
        assert page.each("figure text.y")[-1] == "100"
        assert page.each("figure g path", "e.getBBox().y") == page.each("figure .grid", "e.getBBox().y")[-1:]
        assert page.each(".gap title") == ["copy, step 12345: nan"]
    assert (tmp_path / "report.html").stat().st_size < 100_000


def test_the_home_folder_is_not_named(sweep, tmp_path):
    run = sweep[0.01, 1]
    reins("report", run.folder, "--out", tmp_path / "r.html", env={"HOME": str(run.folder.parent)})
    page = (tmp_path / "r.html").read_text()
    assert "~/prompts.jsonl" in page
    assert str(run.folder.parent) not in page


def test_only_an_html_file_is_written(sweep, tmp_path):
    run = sweep[0.01, 1]
    before = (run.folder / "config.json").read_text()
    assert (
        "ends in .html" in reins("report", run.folder, "--out", run.folder / "config.json", expect=2).stderr
    )
    assert (run.folder / "config.json").read_text() == before
    assert "no folder" in reins("report", run.folder, "--out", tmp_path / "a" / "r.html", expect=2).stderr
    assert "No run" in reins("report", "--out", tmp_path / "r.html", expect=2).stderr


def test_a_secret_that_an_earlier_release_stored_is_not_shown(sweep, tmp_path):
    run = copy_of(sweep[0.01, 1], tmp_path)
    config = run.json("config.json")
    config["rewards"] += [
        {"name": "a", "type": "http", "url": "https://me:made-up-1@example.invalid/"},
        {"name": "b", "type": "python", "file": "/b.py", "arguments": {"api_key": "made-up-2"}},
    ]
    (run.folder / "config.json").write_text(json.dumps(config))
    reins("report", run.folder, "--out", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "made-up" not in page and page.count("(has a secret)") == 2


def test_a_checkpoint_is_reported_as_of_its_step_and_other_eval_rows_are_flagged(sweep, tmp_path):
    settings = ONE_THREAD | {"steps": 2, "eval.every": 1, "checkpoint.every": 1, "batch.prompts": 4}
    run = Run(tmp_path / "other").train(settings)
    with open_report(tmp_path, f"{run.folder}@1", run.folder, sweep[0.01, 1].folder) as page:
        rows = page.table("results")
        assert [row["Run"] for row in rows[:2]] == ["other@1", "other"]
        assert [float(row["Eval reward"]) for row in rows[:2]] == pytest.approx(
            [run.metrics(step)["eval/reward/mean"] for step in (1, 2)], rel=1e-3
        )
        assert page.each("#results td small") == ["eval setup 1", "eval setup 1", "eval setup 2"]
        tips = page.each('[data-metric="grad/norm"] circle title')
        assert sum(tip.startswith("other@1") for tip in tips) == 1
