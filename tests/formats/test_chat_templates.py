"""`reins tokenize` renders chats as transformers does, and refuses those that it refuses."""

import itertools
import json
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import pytest
from programs import DATA, answers, reins
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoTokenizer, PreTrainedTokenizerFast

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
PUBLISHED = sorted(DATA.glob("chat_templates/*.jinja")) + [
    file for file in sorted(DATA.glob("tokenizers/*/*_config.json")) if b"chat_template" in file.read_bytes()
]


def chat(*turns: tuple[str, str]) -> list[dict]:
    return [{"role": role, "content": content} for role, content in turns]


def calling(*arguments: object, call_id: str = "abcdef123") -> dict:
    calls = [
        {"id": call_id, "type": "function", "function": {"name": "weather", "arguments": given}}
        for given in arguments
    ]
    return {"role": "assistant", "content": "", "tool_calls": calls}


ODD = ' \u3000Ça 語 👩\u200d👧 "it\'s" <b>&\\n {{ x }}\x00\r\n\tend\x1c\xa0\n'
THOUGHT = "<think>\nTwo and two.\n</think>\n\nFour."
CITY = {"city": "Zürich <'\">", "days": 2, "exact": True, "near": None, "at": [1.5, 1e-07, 1e16, 2.0, {}]}
RESULT = {"role": "tool", "content": '{"sky": "klar ☀"}', "tool_call_id": "abcdef123"}
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": []}
TOOLS = [
    {"type": "function", "function": {"name": "weather", "description": "Météo <&>", "parameters": SCHEMA}},
    {"type": "function", "function": {"name": "nothing", "parameters": {}, "return": {"type": "null"}}},
]
CHATS = [
    chat(("user", "Hi")),
    chat(("user", "")),
    chat(("system", "Be brief.")),
    chat(("system", ODD), ("user", ODD), ("assistant", ODD)),
    chat(("system", "Be brief. /no_think "), ("user", "2+2?"), ("assistant", "4"), ("user", "Sure?")),
    chat(("user", "2+2?"), ("assistant", THOUGHT), ("user", "Again."), ("assistant", THOUGHT)),
    [*chat(("user", "2+2?")), {"role": "assistant", "content": "\n4", "reasoning_content": "\nAdd.\n"}],
    chat(("user", "One"), ("user", "<tool_response>Two</tool_response>")),
    chat(("assistant", "Hello"), ("system", "Late"), ("user", "Hi")),
    [
        *chat(("system", "Use tools."), ("user", "Sky?")),
        calling(CITY),
        RESULT,
        *chat(("assistant", "Clear.")),
    ],
    [*chat(("user", "Sky?")), calling(CITY, '{"city": "Bern"}'), RESULT, RESULT],
    [*chat(("user", "Sky?")), calling({}, call_id="short")],
]
ARGUMENTS = [{}, {"enable_thinking": True}, {"enable_thinking": False}, {"tools": TOOLS}]
ARGUMENTS += [
    {"tools": TOOLS, "tools_in_user_message": False, "builtin_tools": ["weather", "code_interpreter"]}
]

# fmt: off
EXPRESSIONS = [
    "1 + 2 * 3 - 4 / 8, 2 ** 3 ** 2, -2 ** 2, 2 ** -1, 1_000, 1e3, 1e15, 1e16, 0.0001, 0.00001, 0.1 + 0.2",
    "7 // 2, -7 // 2, 7 % -3, -7 % 3, 7.5 // -2, -7.5 % 2, true + 1, -3 | abs, 1 == 1.0, 1 < 2 < 2, 2 >= 2",
    "'a' ~ 1 ~ none ~ missing ~ [1], 'ab' * 2, 2 * [0], 'a' * -1, [1] + [2], (1,)",
    "(), 'a' 'b', [1, 2] < [1, 3]",
    "0 or 'x', 'y' and [], not 1 == 2, 1 if false, 1 if 0 else 2 if 0 else 3, 'b' not in 'abc', 1 in missing",
    r"'\x41\u00e9\U0001F600\101\\\n\'', odd, ['it\'s', '\"', '\'\"'], {'a': {'b': none}}, {1: 2, 1.0: 3}",
    "odd[2], odd[-1], odd[2:6], odd[::-1], odd[99], odd[-99:99:3], odd | length",
    "[1, 2, 3][2:0:-1], [[4]].0.0",
    "city.city, city['days'], city.nope, city.near.x, city.get('x'), city.get('x', 1), 'days' in city",
    "city.keys() | list, city.values() | list, city.items() | list, city | items | list, city | first",
    "{'items': 1}['items'], {'items': 1}.items is callable",
    "{'a': 1, 'b': 2} == {'b': 2, 'a': 1}, (1,) == [1]",
    "odd.strip(), odd.lstrip(), odd.rstrip('\\n\\xa0'), odd | trim, 'xxaxx' | trim('x'), odd.splitlines()",
    "odd.split(), odd.split(none, 2), odd.rsplit(none, 2), 'a,b,'.split(',')",
    "',a,b'.rsplit(',', 1), ''.split()",
    "'ab'.startswith(('x', 'a')), 'ab'.endswith('a'), 'éaa'.find('a'), 'éaa'.rfind('a'), 'aaa'.count('aa')",
    "'aaa'.replace('a', 'b', 2), 'éb'.replace('', '-'), ''.replace('', '-')",
    "121 | replace(1, 'x'), 'a'.find('b')",
    "'ab'.removeprefix('a'), 'ab'.removesuffix('b'), 'ab'.removesuffix('a'), '-'.join(['a', 'b'])",
    "'straße ﬁ é'.upper(), 'İ ΟΔΟΣ É' | lower, 'éA b'.capitalize()",
    "\"it's a-b_c\".title(), \"it's a-B_c\" | title",
    "city | tojson, city | tojson(indent=2)",
    "city | tojson(sort_keys=true, separators=(',', ':')), odd | tojson",
    "odd | tojson(ensure_ascii=true), {1: [], none: {} } | tojson(indent='\t'), [1] | tojson(indent=0)",
    "missing | default(1), none | d(1), '' | default(1, true), missing | length",
    "missing | list, missing | string",
    "'12' | int, ' 1.9 ' | int, 'x' | int(5), none | int, 2.9 | int, '1e2' | float, 3 | float, 'x' | float",
    "'a\\n\\nb\\n' | indent, 'a\\n\\nb' | indent(2, true, true), 'a\\nb' | indent('>'), '<' + '>' | safe",
    "['b', 'A', 'a'] | sort, ['b', 'A', 'a'] | sort(true)",
    "['b', 'A', 'a'] | unique | list, [1, 1.0] | unique | list",
    "{'b': 1, 'C': 0, 'a': 2} | dictsort, {'b': 1, 'a': 2} | dictsort(by='value', reverse=true), [] | max",
    "[2, 3, 1] | max, ['B', 'a'] | min, [1, 2.5] | sum, 'abc' | reverse",
    "[1, 2] | reverse | list, 'ab' | last",
    "tools | map(attribute='function.name') | join(', '), tools | map(attribute='x', default=0) | list",
    "[' a'] | map('trim') | list, [0, 1, 2] | select | list",
    "range(5) | reject('odd') | join, none | select | list",
    "tools | selectattr('function.return', 'defined') | list | length",
    "tools | rejectattr('type', '==', 'x') | list",
    "1 if [] | select else 0, range(5, 0, -2) | list, range(3) | length, dict(a=1)",
    "tools | join('|', 'type')",
    "6 is divisibleby 3, 2 is even, 1 is in [1], 1 is ne(2), 1 is lt 2",
    "none is sameas none, 0 is sameas false",
    "documents, bos_token, eos_token, pad_token is defined, strftime_now('%A %-d %B %Y')",
]
TESTS = (
    "boolean callable defined false float integer iterable mapping none number sequence string true undefined"
)
STATEMENTS = [
    "a\n  {% if 1 %}\n  b\n  {% endif %}\n\t{# c #}\nd {% if 1 %} e {% endif %} \n  {{ 1 }}\n\n",
    "a \n {%- if 1 -%} \n b\r\n  {%+ endif +%}\n c {#- x -#} d {{- 1 -}} \xa0e\r {#+ y +#}\n{ {{"
    " {'a': {}} }}",
    "{% set a = 1 %}{% for i in [1, 2] %}{{ a }}{% set a = a + i %}{{ a }}{% endfor %}{{ a }}{{ i }}",
    "{% set n = namespace(a=1) %}{% for i in 'xy' %}{% set n.a = n.a ~ i %}{% endfor %}{{ n.a }}{{ n.b }}",
    "{% for i in range(9) if i is odd %}{{ loop.index, loop.index0, loop.revindex,"
    " loop.revindex0, loop.first,"
    " loop.last, loop.length, loop.previtem, loop.nextitem }}{% endfor %}",
    "{% for i in 'ab' %}{% for j in [1, 2, 3] %}{% if j == 1 %}{% continue %}{% elif j == 3 %}{% break %}"
    "{% endif %}{{ i }}{{ j }}{% endfor %}{{ loop.index }}{% endfor %}",
    "{% for i in missing %}a{% else %}b{% endfor %}{% for i in [1] %}c{% else %}d{% endfor %}"
    "{% for i in [1] %}{% break %}{% else %}e{% endfor %}",
    "{% set a, b = 1, 2 %}{% for (k, v) in {'x': a}.items() %}{{ k }}{{ v }}{{ b }}{% endfor %}",
    "{% set a %} x{% set b = 1 %}{{ b }} {% endset %}{{ a | trim }}{{ b }}",
    "{% macro m(a, b=a + 1, c=none) %}{{ a, b, c, top, i }}{% set top = 0 %}{% endmacro %}{% set top = 7 %}"
    "{% for i in [1] %}{{ m(1) }}{{ m(1, c=2) | upper }}{{ m(1, missing) }}{% endfor %}{{ top }}",
    "{% macro down(n) %}{{ n }}{% if n %}{{ down(n - 1) }}{% endif %}{% endmacro %}{{ down(40) }}",
    "{% generation %}\n{% set a = 1 %}{{ a }}{% endgeneration %}\n[{{ a }}]",
    "{% for v in [missing, none, true, 0, 1.5, '', [], {}, [] | select] %}"
    + "".join(f"{{{{ v is {test} }}}}" for test in TESTS.split()) + "{% endfor %}",
]
INVALID = [
    "{{ missing.a }}", "{{ missing + 'a' }}", "{{ 'a' + 1 }}", "{{ 'a' + none }}", "{{ 1 < 'a' }}",
    "{{ 1 / 0 }}",
    "{{ missing() }}", "{{ none | length }}", "{{ [] | select | length }}", "{{ missing | tojson }}",
    "{{ 1 in 'a' }}", "{{ 'a'.split('') }}", "{{ none.strip() }}", "{{ [].append(1) }}",
    "{{ range(10 ** 6) }}",
    "{{ 'a'[::0] }}", "{{ 'a' | trim(1, 2) }}", "{% for i in none %}{% endfor %}", "{% set a, b = [1] %}",
    "{% set a = {} %}{% set a.b = 1 %}", "{% if 1 %}", "{% endif %}", "{{ 1", "{{ 'a }}", "{# a", "{{ (1 }}",
    "{{ 1 ? 2 }}", "{% break %}", "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
]
# fmt: on


@pytest.fixture(autouse=True)
def noon() -> Iterator[None]:
    """Some templates write the date, which must not change between the two renderings."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", f"NOON{time.gmtime().tm_hour - 12:+}")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A tokenizer of bytes, which loads at once."""
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: index for index, letter in enumerate(letters)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    made = tmp_path_factory.mktemp("bytes")
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<s>", eos_token="</s>").save_pretrained(
        made
    )
    return made


def varied_requests() -> list[dict]:
    return [
        {"messages": messages, "add_generation_prompt": prompt, "arguments": arguments}
        for messages, prompt, arguments in itertools.product(CHATS, (True, False), ARGUMENTS)
    ]


def assert_same(model: str | Path, requests: list[dict], template: Path | None = None) -> int:
    """Returns how many of the requests both sides render; both refuse the others."""
    reference = AutoTokenizer.from_pretrained(model)
    command = ["tokenize", "--model", model]
    if template:
        reference.chat_template = template.read_bytes().decode()
        command += ["--template", template]
    accepted, expected = [], []
    for request in requests:
        options = request["arguments"] | {"add_generation_prompt": request["add_generation_prompt"]}
        try:
            text = reference.apply_chat_template(request["messages"], tokenize=False, **options)
        except Exception as error:
            said = reins(*command, lines=[request], expect=2).stderr
            assert (str(error) if type(error).__name__ == "TemplateError" else "chat template") in said
        else:
            ids = reference.apply_chat_template(request["messages"], return_dict=False, **options)
            accepted.append(request)
            expected.append({"text": text, "ids": ids})
    for ours, theirs in zip(answers(*command, lines=accepted) if accepted else [], expected, strict=True):
        assert ours["text"] == theirs["text"]
        assert ours["ids"] == theirs["ids"]
    return len(accepted)


def renders_the_same(source: str, folder: Path, scratch: Path) -> bool:
    (scratch / "template").write_bytes(("{% set unused = messages %}\n" + source).encode())
    arguments = {"odd": ODD, "city": CITY, "tools": TOOLS}
    request = {"messages": CHATS[0], "add_generation_prompt": True, "arguments": arguments}
    return assert_same(folder, [request], scratch / "template") == 1


@pytest.mark.slow
@pytest.mark.parametrize("file", PUBLISHED, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_published_templates_render_the_same(file: Path, folder: Path, tmp_path: Path) -> None:
    if file.suffix == ".json":
        (tmp_path / "template").write_bytes(json.loads(file.read_bytes())["chat_template"].encode())
        file = tmp_path / "template"
    assert assert_same(folder, varied_requests(), file) >= 30


@pytest.mark.slow
def test_smollm2_gets_the_same_ids_for_chats() -> None:
    assert assert_same(SMOLLM2, varied_requests()) == len(varied_requests())


def test_phi_3_gets_the_same_ids_for_chats(tmp_path: Path) -> None:
    if not DATA.is_dir():
        pytest.skip(f"the public data is not in {DATA}")
    for file in (DATA / "tokenizers" / "phi-3-mini").iterdir():
        shutil.copy(file, tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "phi3"}')
    assert assert_same(tmp_path, varied_requests()) == len(varied_requests())


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expressions_have_the_same_values(expression: str, folder: Path, tmp_path: Path) -> None:
    assert renders_the_same("{{ " + expression + " }}", folder, tmp_path)


@pytest.mark.parametrize("source", STATEMENTS)
def test_tags_and_white_space_render_the_same(source: str, folder: Path, tmp_path: Path) -> None:
    assert renders_the_same(source, folder, tmp_path)


@pytest.mark.parametrize("source", INVALID)
def test_invalid_templates_are_refused_by_both(source: str, folder: Path, tmp_path: Path) -> None:
    assert not renders_the_same(source, folder, tmp_path)


def test_messages_get_the_generation_prompt_unless_they_decline(folder: Path, tmp_path: Path) -> None:
    (tmp_path / "template").write_text("{{ messages[0].content }} {{ add_generation_prompt }}")
    lines = [{"messages": CHATS[0]}, {"messages": CHATS[0], "add_generation_prompt": False}]
    found = answers("tokenize", "--model", folder, "--template", tmp_path / "template", lines=lines)
    assert [answer["text"] for answer in found] == ["Hi True", "Hi False"]


def test_messages_without_a_template_are_refused_with_the_fix(folder: Path) -> None:
    said = reins(
        "tokenize", "--model", folder, lines=[{"text": "a"}, {"messages": CHATS[0]}], expect=2
    ).stderr
    assert "input line 2" in said
    assert "--template" in said
