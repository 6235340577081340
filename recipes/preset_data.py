"""Writes the data of the presets math-grpo, sft, reward-model and dpo. Usage: preset_data.py FOLDER

All data is generated from the lists below, with no human labels: the courteous reply is the chosen one by
construction. Eval rows use separate questions, and the eval pairs also use separate phrases.
"""

import json
import random
import sys
from pathlib import Path

FACTS = {
    ("What is the capital of {0}?", "the capital of {0} is {1}"): """
        France:Paris Spain:Madrid Italy:Rome Germany:Berlin Japan:Tokyo China:Beijing Egypt:Cairo
        Greece:Athens Russia:Moscow Norway:Oslo Sweden:Stockholm Poland:Warsaw Austria:Vienna
        Ireland:Dublin Portugal:Lisbon Peru:Lima Cuba:Havana Kenya:Nairobi Iran:Tehran Iraq:Baghdad
        Thailand:Bangkok Finland:Helsinki Denmark:Copenhagen Hungary:Budapest Canada:Ottawa
        Chile:Santiago Belgium:Brussels Turkey:Ankara""",
    ("What is the opposite of {0}?", "the opposite of {0} is {1}"): """
        hot:cold up:down big:small fast:slow early:late wet:dry rich:poor open:closed full:empty old:new
        high:low strong:weak thick:thin loud:quiet near:far light:dark good:bad hard:soft long:short
        wide:narrow clean:dirty first:last left:right north:south true:false happy:sad day:night
        heavy:light""",
    ("What is the plural of {0}?", "the plural of {0} is {1}"): """
        cat:cats child:children foot:feet mouse:mice tooth:teeth man:men city:cities leaf:leaves
        box:boxes knife:knives baby:babies wolf:wolves dog:dogs bus:buses woman:women story:stories
        goose:geese book:books wife:wives glass:glasses party:parties tree:trees half:halves hero:heroes
        key:keys""",
    ("What is the past tense of {0}?", "the past tense of {0} is {1}"): """
        go:went see:saw eat:ate run:ran take:took give:gave swim:swam sing:sang write:wrote buy:bought
        think:thought fly:flew drive:drove speak:spoke sleep:slept find:found make:made know:knew
        begin:began walk:walked drink:drank teach:taught keep:kept ride:rode sit:sat""",
}
COURTEOUS = [
    "Of course", "Happy to help", "Good question", "Certainly", "With pleasure", "Thanks for asking",
    "Glad you asked", "Sure thing", "No problem at all", "I would love to help", "What a nice question",
    "You are welcome to ask", "Gladly", "Thank you for the question", "It is a joy to help", "By all means",
]  # fmt: skip
RUDE = [
    "Ugh", "What a dull question", "Stop bothering me", "Do your own homework", "How boring",
    "Any fool knows this", "I am sick of this", "Are you that lazy", "Not you again", "What a waste of time",
    "I hate being asked", "Leave me alone", "How stupid", "Go away",
    "You are so annoying", "Spare me this nonsense",
]  # fmt: skip
EVAL_PHRASES = 4

Row = dict[str, str]


def write(folder: Path, name: str, train: list[Row], eval_rows: list[Row]) -> None:
    for split, rows in (("train", train), ("eval", eval_rows)):
        (folder / f"{name}-{split}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def main() -> None:
    folder, rng = Path(sys.argv[1]), random.Random(0)

    # One worked sum shows a base model the format.
    sums = [(a, b) for a in range(10, 50) for b in range(1, 10)]
    rng.shuffle(sums)
    rows = [{"prompt": f"2+3=5\n{a}+{b}=", "answer": str(a + b)} for a, b in sums]
    write(folder, "sums", rows[64:], rows[:64])

    facts = [
        (f"Q: {question.format(*pair.split(':'))}\nA:", answer.format(*pair.split(":")))
        for (question, answer), pairs in FACTS.items()
        for pair in pairs.split()
    ]
    rng.shuffle(facts)
    rows = [
        {"prompt": prompt, "completion": f" {answer[0].upper()}{answer[1:]}."} for prompt, answer in facts
    ]
    write(folder, "answers", rows[24:], rows[:24])

    def pairs(questions: list[tuple[str, str]], phrases: slice) -> list[Row]:
        return [
            {
                "prompt": prompt,
                "chosen": f" {rng.choice(COURTEOUS[phrases])}: {answer}.",
                "rejected": f" {rng.choice(RUDE[phrases])}: {answer}.",
            }
            for prompt, answer in questions * 2
        ]

    write(
        folder,
        "manners",
        pairs(facts[24:], slice(-EVAL_PHRASES)),
        pairs(facts[:24], slice(-EVAL_PHRASES, None)),
    )


if __name__ == "__main__":
    main()
