"""`reins tokenize` gives the ids that the Python libraries give."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

import pytest
from programs import DATA, GPT2, SST2, answers
from tokenizers import Tokenizer
from transformers import AutoTokenizer

FOLDERS = ["phi-2", "roberta-base", "bert-base-uncased", "all-minilm-l6-v2"]

# fmt: off
AWKWARD = [
    "", " ", "   ", "\t\t\t", "\r\n", "\x00", "\x1c", "\x85", "\xa0", "\xad", "\u180e", "\u200b", "\u2028",
    "\u3000", "\ufeff", "\ufffd", "'s", "'LL", "n't", "don’t", "##", "$5+3", "12345", "½", "٣", "word",
    "Café", "e\u0301", "\u0345\u0334", "\U0001d16d\U0001d165", "İstanbul", "ΟΔΟΣ", "STRAẞE", "ǅ", "ﬁ",
    "한국어", "日本語のガ", "ภาษาไทย", "हिन्दी", "مرحبا", "👩\u200d👩\u200d👧", "🇫🇷", "❤\ufe0f", "\U00031350",
    "<|endoftext|>", "<|endoftext", "<s>", "</s>", "<mask>", "[CLS]", "[MASK]", "[mask]", "x" * 99,
]
# fmt: on


def reins_ids(model: str, texts: list[str]) -> list[list[int]]:
    lines = [{"text": text} for text in texts]
    return [answer["ids"] for answer in answers("tokenize", "--model", model, lines=lines)]


def reference_for(model: str) -> Tokenizer:
    file = Path(model) / "tokenizer.json"
    if file.exists():
        tokenizer = Tokenizer.from_file(str(file))
    else:
        tokenizer = AutoTokenizer.from_pretrained(model).backend_tokenizer
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def differing(model: str, texts: list[str]) -> list[str]:
    assert texts
    cases = zip(texts, reins_ids(model, texts), reference_for(model).encode_batch_fast(texts), strict=True)
    return [text for text, ids, expected in cases if ids != expected.ids]


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def awkward_texts() -> list[str]:
    draw = random.Random(0)
    return AWKWARD + ["".join(draw.choices(AWKWARD, k=draw.randint(2, 8))) for _ in range(3000)]


@pytest.fixture(scope="module")
def public_texts() -> list[str]:
    if not DATA.is_dir():
        pytest.skip(f"the public data is not in {DATA}")
    texts: list[str] = []
    for file in sorted(DATA.rglob("*")):
        if file.suffix == ".json" and file.name != "tokenizer.json":
            texts += strings_in(json.loads(file.read_bytes()))
        elif file.suffix == ".jsonl":
            texts += strings_in([json.loads(line) for line in file.read_bytes().splitlines()])
        elif file.suffix == ".txt":
            texts += file.read_bytes().decode().split("\n")
        elif file.suffix in (".inp", ".jinja"):
            texts += file.read_bytes().decode().split("\n__ggml_vocab_test__\n")
    return list(dict.fromkeys(texts))


@pytest.fixture(params=[GPT2, SST2, *FOLDERS])
def model(request: pytest.FixtureRequest) -> str:
    if request.param not in FOLDERS:
        return request.param
    folder = DATA / "tokenizers" / request.param
    if not folder.is_dir():
        pytest.skip(f"{folder} is not there")
    return str(folder)


def test_public_data_gets_the_same_ids(model: str, public_texts: list[str]) -> None:
    assert differing(model, public_texts)[:5] == []


def test_awkward_unicode_gets_the_same_ids(model: str) -> None:
    assert differing(model, awkward_texts())[:5] == []


def test_very_long_words_get_the_same_ids(model: str) -> None:
    texts = [unit * (100_000 // len(unit)) for unit in ("a", "ab", " ", "!", "語", "\u0345\u0334")]
    assert [text[:2] for text in differing(model, texts)] == []


@pytest.mark.parametrize("name", [GPT2, SST2])
def test_every_code_point_gets_the_same_ids(name: str) -> None:
    # "'s" is one token only after a letter, number or space, so the ids show the character's class.
    def probe(point: int) -> str:
        return f"a{chr(point)}'s "

    # Planes 4 to 13 are empty, and 15 and 16 are all for private use.
    points = [*range(0xD800), *range(0xE000, 0x40000), *range(0xE0000, 0xE1000), 0xF0000, 0x10FFFF]
    blocks = {"".join(map(probe, points[at : at + 64])): at for at in range(0, len(points), 64)}
    wrong = [blocks[text] for text in differing(name, list(blocks))]
    suspects = [probe(point) for at in wrong for point in points[at : at + 64]]
    assert not wrong, [f"U+{ord(text[1]):04X}" for text in differing(name, suspects)]


def test_vocab_and_merges_alone_give_the_same_ids(tmp_path: Path) -> None:
    reference = reference_for(GPT2)
    reference.model.save(str(tmp_path))
    texts = awkward_texts()
    assert reins_ids(str(tmp_path), texts) == [reference.encode(text).ids for text in texts]


@pytest.mark.parametrize("option", ["lstrip", "rstrip", "single_word", "normalized"])
def test_options_of_added_tokens_give_the_same_ids(option: str, tmp_path: Path) -> None:
    spec = json.loads(reference_for(SST2).to_str())
    spec["pre_tokenizer"] = None  # it would hide what becomes of white space
    flags = dict.fromkeys(["lstrip", "rstrip", "single_word", "normalized", "special"], False)
    spec["added_tokens"].append(flags | {"id": 30522, "content": "Café", option: True})
    (tmp_path / "tokenizer.json").write_text(json.dumps(spec))
    texts = awkward_texts() + ["a  Café  b", "CAFÉ", "aCafé", "Café_", "Café Café"]
    assert differing(str(tmp_path), texts)[:5] == []


def test_the_tiny_model_gets_the_same_ids(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    texts = awkward_texts()
    ids = reins_ids("builtin:tiny", texts)
    (folder,) = (tmp_path / "reins" / "models").iterdir()
    assert ids == AutoTokenizer.from_pretrained(folder)(texts)["input_ids"]
