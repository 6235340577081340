"""Datasets as they are shipped, against the `datasets` library and pyarrow."""

import datetime
import decimal
import json
import random
import uuid

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from programs import printed_rows, reins, set_flags, write_rows

datasets.disable_progress_bars()


def rows_of(*parts):
    return printed_rows(reins("data", *parts))


def random_kind(draw, depth=0):
    """An Arrow type, and a maker of its values."""
    kinds = [
        (pa.string(), lambda: draw.choice(["", "é\n", "12", "null", '{"a": 1}'])),
        (pa.large_string(), lambda: "text"),
        (pa.bool_(), lambda: draw.random() < 0.5),
        (pa.int8(), lambda: draw.randint(-128, 127)),
        (pa.uint32(), lambda: draw.randrange(2**32)),
        (pa.int64(), lambda: draw.randint(-(2**63), 2**63 - 1)),
        (pa.float32(), lambda: draw.randint(-64, 64) / 8),
        (pa.float64(), draw.random),
        (pa.null(), lambda: None),
    ]
    shape = draw.choice(["plain", "plain", "list", "large", "fixed", "struct"]) if depth < 2 else "plain"
    if shape == "plain":
        return draw.choice(kinds[:-1] if depth else kinds)
    if shape == "struct":
        fields = {name: random_kind(draw, depth + 1) for name in "ab"}
        kind = pa.struct({name: field[0] for name, field in fields.items()})
        return kind, lambda: {name: field[1]() for name, field in fields.items()}
    item, make = random_kind(draw, depth + 1)
    kind = {"list": pa.list_(item), "large": pa.large_list(item), "fixed": pa.list_(item, 2)}[shape]
    return kind, lambda: [make() for _ in range(2 if shape == "fixed" else draw.randint(0, 3))]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_random_tables_give_the_rows_that_datasets_reads(seed, tmp_path):
    draw = random.Random(seed)
    columns = {"prompt": pa.array([f"row {n}" for n in range(9)])}
    for number in range(6):
        kind, make = random_kind(draw)
        # Parquet cannot hold a missing list of a fixed size.
        missing = 0 if "fixed_size" in str(kind) else 0.2
        columns[f"c{number}"] = pa.array(
            [None if draw.random() < missing else make() for _ in range(9)], kind
        )
    data = datasets.Dataset(pa.table(columns))
    data.to_parquet(tmp_path / "a.parquet", batch_size=4)
    data.save_to_disk(tmp_path / "saved", num_shards=draw.randint(1, 3))
    theirs = datasets.Dataset.from_parquet(str(tmp_path / "a.parquet"), cache_dir=tmp_path / "cache")
    assert rows_of(tmp_path / "a.parquet") == theirs.to_list()
    assert rows_of(tmp_path / "saved") == datasets.load_from_disk(tmp_path / "saved").to_list()


def test_mixed_values_which_datasets_stores_as_json_come_back_decoded(tmp_path):
    rows = [
        {"prompt": [{"role": "user", "content": "a", "name": "x"}], "answer": "4", "extra_info": {"i": 1}},
        {"prompt": [{"role": "user", "content": "b"}], "answer": [4], "extra_info": {"j": "2"}},
    ]
    data = datasets.Dataset.from_json(
        str(write_rows(tmp_path / "a.jsonl", rows)), cache_dir=tmp_path / "cache"
    )
    data.to_parquet(tmp_path / "a.parquet")
    data.save_to_disk(tmp_path / "saved")
    assert rows_of(tmp_path / "a.parquet") == rows_of(tmp_path / "saved") == data.to_list()


def test_other_logical_types_are_read_as_text(tmp_path):
    name = uuid.UUID(int=2**100 + 5)
    columns = {
        "prompt": (pa.array(["a"]), "a"),
        "id": (pa.array([name.bytes], pa.uuid()), str(name)),
        "at": (pa.array([datetime.datetime(2024, 2, 29, 1, 2, 3)], pa.timestamp("s")), "2024-02-29 01:02:03"),
        "time": (pa.array([datetime.time(1, 2, 3)], pa.time32("s")), "01:02:03"),
        "price": (pa.array([decimal.Decimal("-1.50")], pa.decimal256(50, 2)), "-1.50"),
    }
    pq.write_table(pa.table({name: pair[0] for name, pair in columns.items()}), tmp_path / "a.parquet")
    (row,) = rows_of(tmp_path / "a.parquet")
    assert {key: value.removesuffix(".000") for key, value in row.items()} == {
        key: pair[1] for key, pair in columns.items()
    }


CARD = {
    "configs": [
        {
            "config_name": "main",
            "data_files": [{"split": s, "path": f"main/{s}-*"} for s in ("train", "test")],
        },
        {"config_name": "other", "data_dir": "other", "default": True},
    ]
}
TREES = {
    "shards": [f"data/{split}-0000{n}-of-00002.jsonl" for split in ("train", "test_prefs") for n in (1, 0)],
    "names": [
        "my_train.jsonl",
        "train2.jsonl",
        "dev.jsonl",
        "test.jsonl",
        "pretrained.jsonl",
        ".train.jsonl",
    ],
    "folders": ["train/b.jsonl", "train/a/a.jsonl", "eval/train.jsonl", "__cache__/train/c.jsonl"],
    "plain": ["b.jsonl", "a.jsonl", "deep/c.jsonl"],
    "card": ["main/train-0.jsonl", "main/train-1.jsonl", "main/test-0.jsonl", "other/train.jsonl"],
    "yaml": ["main/train-0.jsonl", "main/test-0.jsonl", "other/a.jsonl"],
}


@pytest.mark.parametrize("tree", TREES)
def test_a_folders_splits_are_those_of_load_dataset(tree, tmp_path):

    folder = tmp_path / "set"
    for name in TREES[tree]:
        write_rows(folder / name, [{"prompt": f"{name} {n}"} for n in range(2)])
    if tree == "card":
        (folder / "README.md").write_text(f"---\nlicense: mit\n{yaml.dump(CARD)}---\n# A set\n")
    if tree == "yaml":
        (folder / ".huggingface.yaml").write_text(yaml.dump(CARD))
    for config in ["main", "other", None] if tree in ("card", "yaml") else [None]:
        splits = datasets.load_dataset(str(folder), config, cache_dir=tmp_path / "cache")
        for split, theirs in splits.items():
            assert (
                rows_of(f"{folder}#{config}/{split}" if config else f"{folder}#{split}") == theirs.to_list()
            )
    assert rows_of(folder) == splits["train"].to_list()


def test_a_folder_a_pattern_and_a_list_read_every_shard_and_a_lone_shard_gets_a_warning(tmp_path):
    shards = [write_rows(tmp_path / f"train-0000{n}-of-00003.jsonl", [{"prompt": str(n)}]) for n in range(3)]

    def checked(train):
        return json.loads(
            reins("check", "offline", "--quick", "--json", *set_flags({"data.train": train})).stdout
        )

    for train in (tmp_path, tmp_path / "train-*.jsonl", shards):
        assert checked(train)["preview"]["row_count"] == 3
    assert any("3 shards, and only 1" in problem["message"] for problem in checked(shards[0])["problems"])
    shards[1].unlink()
    assert "3 shards, and only 2" in reins("data", tmp_path, expect=2).stderr


def test_a_saved_dictionary_of_splits_is_read_by_split(tmp_path):
    splits = {name: datasets.Dataset.from_list([{"prompt": name}]) for name in ("train", "test")}
    datasets.DatasetDict(splits).save_to_disk(tmp_path)
    assert rows_of(tmp_path) + rows_of(f"{tmp_path}#test") == [{"prompt": "train"}, {"prompt": "test"}]
    assert "Its splits: test, train" in reins("data", f"{tmp_path}#dev", expect=2).stderr
