"""Calls the callback as a Trainer does, and needs no torch: stand_in_trainer.py OUTPUT RANK [FIRST STEP].

It makes a step for each line of its input, and prints when that is done. A line is the log as JSON, or an
exception's text. The script catches "again", and trains anew at once.
"""

import json
import signal
import sys
from types import SimpleNamespace

from reins_watch import ReinsCallback

# A shell starts its background jobs with SIGINT ignored, and their children inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Trainer:
    callback_handler = model = None

    def __init__(self, output, rank, step=0):
        self.state = SimpleNamespace(global_step=int(step), max_steps=5)
        self.args = SimpleNamespace(
            output_dir=output,
            process_index=int(rank),
            world_size=2,
            device=SimpleNamespace(type="cpu"),
            run_name=None,
            seed=0,
            learning_rate=0.1,
            to_dict=dict,
        )

    def train(self, callback):
        given = self.args, self.state, None
        callback.on_train_begin(*given)
        print("began", flush=True)
        for line in sys.stdin:
            if not line.startswith("{"):
                raise RuntimeError(line.strip())
            self.state.global_step += 1
            callback.on_step_end(*given)
            callback.on_log(*given, logs=json.loads(line))
            callback.on_step_begin(*given)
            print("stepped", flush=True)
        callback.on_train_end(*given)


while True:
    try:
        Trainer(*sys.argv[1:]).train(ReinsCallback(silent_seconds=2))
        break
    except RuntimeError as error:
        if str(error) != "again":
            raise
