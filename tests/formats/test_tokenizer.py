"""`reins tokenize` gives the ids that the Python libraries give."""

import json
import random
import unicodedata
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from programs import DATA, GPT2, SST2, answers
from tokenizers import Regex, Tokenizer, normalizers, pre_tokenizers
from tokenizers.models import BPE
from transformers import AutoTokenizer

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
LLAMA_3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# Planes 4 to 13 are empty, and 15 and 16 are all for private use.
POINTS = [*range(0xD800), *range(0xE000, 0x40000), *range(0xE0000, 0xE1000), 0xF0000, 0x10FFFF]
FOLDERS = ["phi-2", "phi-3-mini", "roberta-base", "bert-base-uncased", "all-minilm-l6-v2"]

# fmt: off
AWKWARD = [
    "", " ", "   ", "\t\t\t", "\r\n", "\x00", "\x1c", "\x85", "\xa0", "\xad", "\u180e", "\u200b", "\u2028",
    "\u3000", "\ufeff", "\ufffd", "'s", "'LL", "n't", "don’t", "##", "$5+3", "12345", "½", "٣", "word",
    "Café", "e\u0301", "\u0345\u0334", "\U0001d16d\U0001d165", "İstanbul", "ΟΔΟΣ", "STRAẞE", "ǅ", "ﬁ",
    "한국어", "日本語のガ", "ภาษาไทย", "हिन्दी", "مرحبا", "👩\u200d👩\u200d👧", "🇫🇷", "❤\ufe0f", "\U00031350",
    "<|endoftext|>", "<|endoftext", "<s>", "</s>", "<mask>", "[CLS]", "[MASK]", "[mask]", "x" * 99,
    "▁", "<0x0A>", "<|end|>", "<|user|>", "<|im_end|>", "\u1112\u1161\u11ab", "\u11a7", "\u212b",
    "\u0323", "'ſ",
]
# fmt: on


def reins_ids(model: str, texts: list[str]) -> list[list[int]]:
    lines = [{"text": text} for text in texts]
    return [answer["ids"] for answer in answers("tokenize", "--model", model, lines=lines)]


def reference_for(model: str) -> Tokenizer:
    file = Path(model) / "tokenizer.json"
    if file.exists() and not file.with_name("tokenizer_config.json").exists():
        tokenizer = Tokenizer.from_file(str(file))
    else:
        tokenizer = AutoTokenizer.from_pretrained(model).backend_tokenizer
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def differing(model: str, texts: list[str]) -> list[str]:
    assert texts
    with ThreadPoolExecutor() as pool:
        ours = pool.submit(reins_ids, model, texts)
        theirs = reference_for(model).encode_batch_fast(texts)
    cases = zip(texts, ours.result(), theirs, strict=True)
    return [text for text, ids, expected in cases if ids != expected.ids]


def differing_points(model: str, probe: Callable[[str], str]) -> list[str]:
    blocks = [[chr(point) for point in POINTS[at : at + 64]] for at in range(0, len(POINTS), 64)]
    by_text = {"".join(map(probe, block)): block for block in blocks}
    wrong = [by_text[text] for text in differing(model, list(by_text))]
    if not wrong:
        return []
    suspects = {probe(character): f"U+{ord(character):04X}" for block in wrong for character in block}
    return [suspects[text] for text in differing(model, list(suspects))] or ["only beside others"]


def saved(tokenizer: Tokenizer, folder: Path) -> str:
    tokenizer.save(str(folder / "tokenizer.json"))
    return str(folder)


def boundary_showing() -> Tokenizer:
    """Bytes without merges, and a space before each word, so that the ids show every split."""
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(BPE({letter: index for index, letter in enumerate(letters)}, []))
    tokenizer.add_special_tokens(["<s>"])
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True, use_regex=False)
    return tokenizer


def after(first: pre_tokenizers.PreTokenizer, folder: Path) -> str:
    tokenizer = boundary_showing()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([first, tokenizer.pre_tokenizer])
    return saved(tokenizer, folder)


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


@pytest.fixture(params=[GPT2, SST2, SMOLLM2, *FOLDERS])
def model(request: pytest.FixtureRequest) -> str:
    if request.param not in FOLDERS:
        return request.param
    folder = DATA / "tokenizers" / request.param
    if not folder.is_dir():
        pytest.skip(f"{folder} is not there")
    return str(folder)


@pytest.mark.slow
def test_public_data_gets_the_same_ids(model: str, public_texts: list[str]) -> None:
    assert differing(model, public_texts)[:5] == []


@pytest.mark.slow
def test_awkward_unicode_gets_the_same_ids(model: str) -> None:
    assert differing(model, awkward_texts())[:5] == []


@pytest.mark.slow
def test_very_long_words_get_the_same_ids(model: str) -> None:
    texts = [unit * (100_000 // len(unit)) for unit in ("a", "ab", " ", "!", "語", "\u0345\u0334")]
    assert [text[:2] for text in differing(model, texts)] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", [GPT2, SST2])
def test_every_code_point_gets_the_same_ids(name: str) -> None:
    # "'s" is one token only after a letter, number or space, so the ids show the character's class.
    assert differing_points(name, lambda character: f"a{character}'s ") == []


def test_every_numeral_is_split_off_the_same(tmp_path: Path) -> None:
    model = after(pre_tokenizers.Digits(individual_digits=True), tmp_path)
    assert differing_points(model, lambda character: f"a{character}") == []


@pytest.mark.slow
def test_every_code_point_is_composed_the_same(tmp_path: Path) -> None:
    tokenizer = boundary_showing()
    tokenizer.normalizer = normalizers.NFC()
    model = saved(tokenizer, tmp_path)
    assert differing_points(model, lambda one: f"a{one}\u0301{unicodedata.normalize('NFD', one)} ") == []
    assert differing(model, awkward_texts())[:5] == []


@pytest.mark.parametrize(
    "first",
    [
        pre_tokenizers.Split(Regex(LLAMA_3_WORDS), "isolated"),
        pre_tokenizers.Split("x", "isolated"),
        pre_tokenizers.Digits(individual_digits=False),
        *(
            pre_tokenizers.Split(Regex(r"[\s'x]|\d+$"), behavior, invert)
            for behavior in ("removed", "contiguous", "merged_with_previous", "merged_with_next")
            for invert in (False, True)
        ),
        *(
            pre_tokenizers.Metaspace(prepend_scheme=scheme, split=split)
            for scheme in ("always", "first", "never")
            for split in (False, True)
        ),
    ],
    ids=str,
)
def test_pre_tokenizers_split_at_the_same_offsets(first: pre_tokenizers.PreTokenizer, tmp_path: Path) -> None:
    assert differing(after(first, tmp_path), awkward_texts())[:5] == []


def test_a_llama_tokenizer_saved_by_transformers_gets_the_same_ids(tmp_path: Path) -> None:
    if not DATA.is_dir():
        pytest.skip(f"the public data is not in {DATA}")
    reference = AutoTokenizer.from_pretrained(DATA / "tokenizers" / "phi-3-mini")
    reference.add_bos_token = True
    reference.save_pretrained(tmp_path)
    texts = awkward_texts()
    assert reins_ids(str(tmp_path), texts) == reference(texts)["input_ids"]


def test_add_bos_token_is_ignored_beside_a_tokenizer_json(tmp_path: Path) -> None:
    saved(boundary_showing(), tmp_path)
    (tmp_path / "tokenizer_config.json").write_text('{"bos_token": "<s>", "add_bos_token": true}')
    assert reins_ids(str(tmp_path), ["a"]) == AutoTokenizer.from_pretrained(tmp_path)(["a"])["input_ids"]


@pytest.mark.slow
def test_vocab_and_merges_of_qwen2_get_its_own_pipeline(tmp_path: Path) -> None:
    reference_for(GPT2).model.save(str(tmp_path))
    (tmp_path / "config.json").write_text('{"model_type": "qwen2"}')
    texts = awkward_texts()
    assert reins_ids(str(tmp_path), texts) == AutoTokenizer.from_pretrained(tmp_path)(texts)["input_ids"]


@pytest.mark.slow
def test_vocab_and_merges_alone_give_the_same_ids(tmp_path: Path) -> None:
    reference = reference_for(GPT2)
    reference.model.save(str(tmp_path))
    texts = awkward_texts()
    assert reins_ids(str(tmp_path), texts) == [reference.encode(text).ids for text in texts]


@pytest.mark.slow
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
