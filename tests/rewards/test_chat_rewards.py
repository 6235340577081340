"""The text that a reward gets when the prompt is a chat."""

import pytest
from chats import TEMPLATE, user
from programs import Run, answers, set_flags
from small_models import END, save_byte_tokenizer, save_family


@pytest.mark.slow
def test_a_chat_reward_model_applies_its_own_template_and_a_plain_one_none(chat_job, tmp_path):
    own = "{% for m in messages %}{{ m.role }}:{{ m.content }};{% endfor %}"
    judge = save_family(tmp_path / "judge", "qwen2", labels=("score",), chat_template=own)
    rewards = [
        {"name": "chat", "type": "classifier", "model": judge},
        {"name": "plain", "type": "classifier", "model": judge, "chat": False},
    ]
    run = Run(tmp_path / "run").train(chat_job | {"rewards": rewards})
    first = run.samples(1)[0]
    texts = [f"system:S;user:Hi;assistant:{first['response']};", f"S\nHi\n{first['response']}"]
    as_text = set_flags({"rewards": [rewards[1] | {"input": "response"}]})
    expected = answers(
        "score", "offline", *as_text, lines=[{"prompt": "", "response": text} for text in texts]
    )
    assert list(first["rewards"].values()) == pytest.approx([e["reward"] for e in expected], abs=1e-4)
    assert run.rescore(run.samples(1)) == pytest.approx([s["reward"] for s in run.samples(1)], abs=1e-4)


def test_score_makes_a_plain_prompt_a_chat_as_a_run_does(chat_job):
    flags = set_flags(chat_job | {"rewards": [{"type": "length", "input": "prompt+response"}]})
    lines = [{"prompt": prompt, "response": "r"} for prompt in ("Hi", [user("Hi")])]
    assert [a["reward"] for a in answers("score", "offline", *flags, lines=lines)] == [len("S\nHi\nr")] * 2


@pytest.mark.slow
def test_a_templates_bos_token_appears_once_in_training_and_in_scoring(chat_job, tmp_path):
    """With a tokenizer that would add one itself."""
    from tokenizers import Tokenizer, processors

    def adding_start(folder):
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.post_processor = processors.TemplateProcessing(
            single="<|endoftext|> $A", special_tokens=[("<|endoftext|>", END)]
        )
        tokenizer.save(str(folder / "tokenizer.json"))
        return folder

    policy = adding_start(save_family(tmp_path / "policy", "llama", chat_template=TEMPLATE))
    judge = adding_start(save_family(tmp_path / "judge", "llama", labels=("score",), chat_template=TEMPLATE))
    reward = {"type": "classifier", "model": judge}
    first = (
        Run(tmp_path / "run").train(chat_job | {"policy.model": policy, "rewards": [reward]}).samples(1)[0]
    )
    assert first["tokens"]["prompt_ids"].count(END) == 1

    save_byte_tokenizer(judge)
    text = f"<|endoftext|>[s]S/[u]Hi/[a]{first['response']}<|endoftext|>"
    (expected,) = answers(
        "score",
        "offline",
        *set_flags({"rewards": [reward | {"input": "response"}]}),
        lines=[{"prompt": "", "response": text}],
    )
    assert first["reward"] == pytest.approx(expected["reward"], abs=1e-4)
