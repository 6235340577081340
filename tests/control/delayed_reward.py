"""A Python reward that is slow, or hangs, on one rank."""

# It is slow on the rank whose process id is in the file beside it.
REWARD = """
import os, pathlib, time

def is_slow_rank():
    file = pathlib.Path(__file__).with_name("slow_rank")
    rank = pathlib.Path(f"/proc/{os.getppid()}/stat").read_text().rpartition(") ")[2].split()[1]
    return file.exists() and file.read_text() == rank

def reward(completions, hangs, **kwargs):
    while is_slow_rank():
        time.sleep(0.05 if hangs else 0.6)
        if not hangs:
            break
    return [len(text) for text in completions]
"""


def delayed_reward_job(folder, hangs):
    (folder / "reward.py").write_text(REWARD)
    reward = {"name": "lazy", "type": "python", "file": folder / "reward.py", "workers": 1}
    return {"rewards": [reward | {"arguments": {"hangs": hangs}}], "batch.prompts": 8}
