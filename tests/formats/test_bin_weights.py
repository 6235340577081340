"""Weights that torch.save wrote, read through an export, which copies what a run has not trained."""

import json
import zipfile
from collections import OrderedDict

import pytest
import torch
from safetensors.torch import load_file
from written_runs import WrittenRun

FORMATS = {
    "zip": {},
    "legacy": {"_use_new_zipfile_serialization": False},
    "zip, protocol 4": {"pickle_protocol": 4},
    "legacy, protocol 5": {"_use_new_zipfile_serialization": False, "pickle_protocol": 5},
}


def awkward_tensors(run):
    torch.manual_seed(0)
    shared = torch.randn(6, 5, 4)
    tensors = {
        "whole": shared,
        "same": shared,
        "offset": shared[2:4],
        "transposed": shared[1].T,
        "permuted": shared.permute(2, 0, 1)[1:, ::2],
        "expanded": torch.arange(5).expand(3, 5),
        "one row": shared[:, 1, :].T[2:3],
        "scalar": shared[5, 4, 3],
        "empty": shared[:, :0],
        "parameter": torch.nn.Parameter(torch.randn(3)),
        "large": torch.randn(70_000)[66_000:],
        "näme": torch.rand(9) > 0.5,
    }
    for dtype in ["float64", "float16", "bfloat16", "int64", "int32", "int16", "int8", "uint8"]:
        tensors[dtype] = (torch.rand(3, 7) * 100).to(getattr(torch, dtype)).T
    tensors |= {f"many.{n}": torch.randn(2) for n in range(1100)}  # pickles set 1,000 entries at a time
    return OrderedDict(run.as_llama(list(tensors.values())))


@pytest.fixture
def run(tmp_path):
    run = WrittenRun(tmp_path).save({"v_head.summary.bias": torch.ones(1)})
    run.as_llama([])
    return run


def assert_read_as(run, tensors):
    torch.testing.assert_close(load_file(run.export() / "model.safetensors"), dict(tensors), atol=0, rtol=0)


@pytest.mark.parametrize("options", FORMATS.values(), ids=FORMATS)
def test_views_and_types_are_read_as_they_were_saved(run, options):
    tensors = awkward_tensors(run)
    tensors._metadata = {"": {"version": 1}}  # as state_dict() leaves it
    torch.save(tensors, run.base / "pytorch_model.bin", **options)
    assert_read_as(run, tensors)


def repack(file, compression):
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@pytest.mark.parametrize("limit", [0, zipfile.ZIP64_LIMIT], ids=["64 bits", "32 bits"])
def test_an_archive_is_read_with_either_size_of_field(run, monkeypatch, limit):
    torch.save(dict(awkward_tensors(run)), run.base / "pytorch_model.bin")
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", limit)
    repack(run.base / "pytorch_model.bin", zipfile.ZIP_STORED)
    assert_read_as(run, awkward_tensors(run))


def test_shards_are_read_as_one(run):
    tensors = awkward_tensors(run)
    places = {name: f"pytorch_model-{n % 2}.bin" for n, name in enumerate(tensors)}
    for shard in set(places.values()):
        torch.save({name: tensors[name] for name in tensors if places[name] == shard}, run.base / shard)
    (run.base / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": places}))
    assert_read_as(run, tensors)


@pytest.mark.parametrize("options", FORMATS.values(), ids=FORMATS)
def test_a_call_in_the_file_is_named_and_not_made(run, tmp_path, options):
    class Creates:
        def __reduce__(self):
            return open, (str(tmp_path / "created"), "w")

    torch.save({"a": Creates()}, run.base / "pytorch_model.bin", **options)
    assert "io.open" in run.export(expect=2)
    assert not (tmp_path / "created").exists()


@pytest.mark.parametrize(
    ("content", "expected_text"),
    [
        (torch.nn.Linear(2, 2), "refers to torch.nn.modules.linear.Linear"),
        ({"a": torch.eye(2).to_sparse()}, "refers to torch._utils._rebuild_sparse_tensor"),
        ({"model": {"a": torch.ones(1)}}, 'entry "model" is not a plain tensor'),
        ({"a": torch.ones(2)._neg_view()}, 'entry "a" is not a plain tensor'),
        ({"a": torch.ones(1).expand(2**40)}, "tensor a is far larger than the file"),
        ([torch.ones(1)], "no dictionary of tensors"),
    ],
)
def test_what_is_no_dictionary_of_plain_tensors_is_refused(run, content, expected_text):
    torch.save(content, run.base / "pytorch_model.bin")
    assert expected_text in run.export(expect=2)


def test_a_compressed_archive_is_refused(run):
    torch.save({"a": torch.ones(100)}, run.base / "pytorch_model.bin")
    repack(run.base / "pytorch_model.bin", zipfile.ZIP_DEFLATED)
    assert "compressed" in run.export(expect=2)
