"""Writes a run with many distinct prompts, for the Prompts tab's benchmark."""

from pathlib import Path

import numpy as np
from generated_run import write_run

EPOCHS = 2
GROUP_SIZE = 4
PROMPTS_PER_STEP = 100


def write_ledger_run(folder: Path, prompts: int) -> Path:
    """Each prompt gets a group in each epoch, scored by two pass/fail rewards."""
    write_run(folder, EPOCHS * prompts // PROMPTS_PER_STEP, 0)
    random = np.random.default_rng(0)
    ease = random.random(prompts)
    with (folder / "samples.jsonl").open("w") as file:
        for epoch in range(EPOCHS):
            passed = (random.random((prompts, GROUP_SIZE)) < ease[:, None] + 0.2 * epoch).astype(int).tolist()
            for position, row in enumerate(random.permutation(prompts).tolist(), epoch * prompts):
                step, group = divmod(position + PROMPTS_PER_STEP, PROMPTS_PER_STEP)
                file.writelines(
                    f'{{"id":"train-{step}-{group * GROUP_SIZE + member}","step":{step},"split":"train",'
                    f'"row":{row},"group":{group},"prompt":"A shop sells {row} figs a day. How many is that '
                    f'in {row % 9 + 2} days?","response":"It is {row + member}.","finish":"end",'
                    f'"reward":{correct + 1},"rewards":{{"correct":{correct},"format":1}}}}\n'
                    for member, correct in enumerate(passed[row])
                )
    return folder
