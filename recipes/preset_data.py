"""Writes the data of math-grpo, sft, reward-model, dpo, tool-sft and tool-grpo. Usage: preset_data.py FOLDER

All data is generated from the lists below, with no human labels: the courteous reply is the chosen one by
construction. Eval rows use separate questions, and the eval pairs also use separate phrases.
"""

import json
import random
import runpy
import sys
from pathlib import Path
from typing import Any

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

# For tool-sft: each subject's names, and its questions. A question's tool takes any of several names, so the
# model must read the list of tools. None is a tool of tool-grpo.
SUBJECTS = {
    "Nile Amazon Rhine Danube Thames Congo Volga Ganges Hudson Jordan": {
        "How long is the {0}?": "length miles extent course",
        "How deep is the {0}?": "depth fathoms bottom sounding",
        "How wide is the {0}?": "width breadth span across",
        "How often is the {0} bridged?": "bridges crossings spans viaducts",
        "How fast does the {0} flow?": "speed current pace velocity",
    },
    "Paris Rome Berlin Tokyo Cairo Oslo Lima Madrid Vienna Dublin": {
        "How many people live in {0}?": "population residents census citizens",
        "How large is {0}?": "area size acres surface",
        "How wet is {0}?": "rain precipitation showers humidity",
        "How high does {0} lie?": "altitude elevation level metres",
        "Count the places to learn in {0}.": "schools colleges academies education",
    },
    "Hamlet Dracula Ulysses Beloved Dune Walden Macbeth Faust Utopia Frankenstein": {
        "How thick is {0}?": "pages sheets leaves thickness",
        "What does {0} cost?": "price dollars charge value",
        "How many of {0} are left?": "stock inventory supply copies",
        "How heavy is {0}?": "weight mass grams ounces",
        "Tell me how often {0} was sold.": "sales orders purchases buyers",
    },
    "Apollo Titanic Beagle Victory Endeavour Mayflower Discovery Orion Neptune Aurora": {
        "How many sailors has the {0}?": "crew hands seamen personnel",
        "How old is the {0}?": "age years lifetime vintage",
        "What can the {0} carry?": "cargo load capacity freight",
        "How tall is the {0}?": "height mast top feet",
        "I wonder how far the {0} can sail.": "range reach distance endurance",
    },
}
# For tool-grpo: the questions that each tool answers. None contains its tool's name.
STAFF_QUESTIONS = {
    "room": ["Which office is {0} in?", "Where does {0} work?", "Which door do I knock on to see {0}?"],
    "phone": ["How can I reach {0}?", "What do I dial for {0}?", "On which number can I call {0}?"],
    "pay": ["What does {0} earn?", "How much does {0} get?", "What is a day's wage for {0}?"],
    "car": [
        "What does {0} drive?",
        "Which vehicle has {0}?",
        "How does {0} get around town?",
    ],
}
STAFF = """
    Anna Ben Carl Diana Eric Fiona George Helen Ian Julia Kevin Laura Martin Nina Oscar Paula Robert Sarah Tom
    Ursula Victor Wendy Adam Bella Chris Daniel Emily Frank Grace Henry Irene Jack Karen Leo Maria Noah Olivia
    Peter Rachel Simon Tina Walter Alice Brian Clara David Elena Felix Hannah Isaac Jane Lucas Mia Omar Priya
    Rosa Samuel Yuki Ahmed Chen Ingrid Kofi Marta Pablo"""
EVAL_STAFF = 16
STAFF_TOOLS = Path(__file__).parent.parent / "resources" / "python" / "staff_tools.py"

Row = dict[str, Any]


def write(folder: Path, name: str, train: list[Row], eval_rows: list[Row]) -> None:
    for split, rows in (("train", train), ("eval", eval_rows)):
        (folder / f"{name}-{split}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def example_of_call(rng: random.Random) -> Row:
    """A question, the right call among four tools, a made-up result, and that result as the answer."""
    names, questions = rng.choice(list(SUBJECTS.items()))
    offered = {rng.choice(questions[text].split()): text for text in rng.sample(list(questions), 4)}
    tool, name, result = rng.choice(list(offered)), rng.choice(names.split()), rng.randrange(1, 2000)
    parameters = {"type": "object", "properties": {"name": {"type": "string"}}}
    call = {"type": "function", "function": {"name": tool, "arguments": {"name": name}}}
    return {
        "messages": [
            {"role": "user", "content": offered[tool].format(name)},
            {"role": "assistant", "content": "", "tool_calls": [call]},
            {"role": "tool", "content": str(result)},
            {"role": "assistant", "content": str(result)},
        ],
        "tools": [{"type": "function", "function": {"name": n, "parameters": parameters}} for n in offered],
    }


def write_tool_data(folder: Path, rng: random.Random) -> None:
    rows = [example_of_call(rng) for _ in range(170)]
    asked = [row["messages"][0] for row in rows[:8]]
    write(folder, "calls", [row for row in rows if row["messages"][0] not in asked], rows[:8])

    tools, staff = runpy.run_path(str(STAFF_TOOLS)), rng.sample(STAFF.split(), len(STAFF.split()))

    # The preset does not shuffle, so each batch asks for every tool equally often.
    def questions(names: list[str]) -> list[Row]:
        return [
            {"prompt": rng.choice(wordings).format(name), "answer": str(tools[tool](name))}
            for name in names
            for tool, wordings in STAFF_QUESTIONS.items()
        ]

    write(folder, "staff", questions(staff[EVAL_STAFF:]), questions(staff[:EVAL_STAFF]))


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
    write_tool_data(folder, rng)


if __name__ == "__main__":
    main()
