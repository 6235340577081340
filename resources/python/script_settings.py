"""Prints the settings of a TRL or trlX script as JSON, for `reins import`. The script is never run."""

from __future__ import annotations

import ast
import json
import math
import re
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent))

from script_objects import Data, Loaded  # noqa: E402
from script_references import References  # noqa: E402
from script_tracer import LOADING_OPTIONS, TRAINERS, Script, UnsupportedTrainer  # noqa: E402
from script_values import Function, Imported, Record, TooLarge, Unknown, is_literal  # noqa: E402


class Settings:
    """Turns what a traced script gave its trainer into settings, and notes what it cannot carry over."""

    def __init__(self, script: Script, references: References) -> None:
        self.script = script
        self.references = references
        self.notes = script.notes
        self.trainer_kwargs = script.trainer_kwargs

    def take_model(self, extra_settings: dict[str, Any], scores: bool) -> None:
        """The policy is the trainer's model or, if that cannot be traced, the only model loaded."""
        model = self.trainer_kwargs.pop("model", self.trainer_kwargs.pop("model_path", None))
        reference = self.trainer_kwargs.pop("ref_model", None)
        if not isinstance(model, (str, Loaded)):
            matching = [
                m for m in self.script.loaded if m.generates != scores and "Tokenizer" not in m.class_name
            ]
            matching = [m for m in matching if m is not reference]
            if matching and all(m.name == matching[0].name for m in matching):
                model = matching[0]
        elif self.script.trainer_name != "train":
            extra_settings.pop("peft_config", None)  # it applies only if passed to the trainer or its model
        if isinstance(model, Loaded):
            extra_settings.update(
                {key: value for key, value in model.options.items() if key in (*LOADING_OPTIONS, "adapter")}
            )
            if rest := {
                k: v for k, v in model.options.items() if k not in (*LOADING_OPTIONS, "adapter", "num_labels")
            }:
                extra_settings["model_init_kwargs"] = rest
            if "Seq2SeqLM" in model.class_name:
                extra_settings["is_encoder_decoder"] = True
            self.note_changes("model", model.changes())
        if model is not None:
            extra_settings["model_name_or_path"] = getattr(model, "name", model)
        if isinstance(reference, Loaded):
            own = model.options if isinstance(model, Loaded) else {}
            same_name = reference.name == extra_settings.get("model_name_or_path")
            differing = [
                k
                for k in ("adapter", "revision")
                if reference.options.get(k) != (own.get(k) if same_name else None)
            ]
            self.note_changes("ref_model", differing)
        if reference is not None and getattr(reference, "name", reference) != extra_settings.get(
            "model_name_or_path"
        ):
            extra_settings["ref_model"] = getattr(reference, "name", reference)

    def take_data(self, extra_settings: dict[str, Any]) -> None:
        train = self.trainer_kwargs.pop("train_dataset", self.trainer_kwargs.pop("dataset", None))
        eval_data = self.trainer_kwargs.pop("eval_dataset", None)
        if not isinstance(train, Data) and (first := self.script.first_data) is not None:
            train = first.after("code that cannot be followed") if train is not None else first
            if eval_data is None and isinstance(first.source, dict):
                eval_data = next((first.get(split) for split in first.source if split != "train"), None)
        for key, data in (("train_dataset", train), ("eval_dataset", eval_data)):
            if isinstance(data, Data):
                extra_settings.update(data.settings(key == "eval_dataset"))
                self.note_changes(key, list(data.steps))
            elif data is not None:
                self.notes[key] = "Not carried over: the script builds it. Save its rows, and name the file."

    def take_other_arguments(self, extra_settings: dict[str, Any]) -> None:
        for key, value in self.trainer_kwargs.items():
            if key in ("processing_class", "tokenizer") and isinstance(value, Loaded):
                is_own = value.name == extra_settings.get("model_name_or_path", value.name)
                self.note_changes(
                    key, [*value.changes(), *([] if is_own else [f"from_pretrained({value.name!r})"])]
                )
            elif key in ("tools", "environment_factory", "rollout_func") and value is None:
                continue
            elif key == "tools":
                extra_settings[key] = self.references.tool_names(value)
            elif key == "environment_factory":
                extra_settings[key] = self.references.importable_name(key, value)
            elif key == "rollout_func":
                extra_settings[key] = True
            elif key in (*LOADING_OPTIONS, "reward_funcs", "stop_sequences") or is_literal(value):
                extra_settings[key] = value
            else:
                self.notes[key] = "Not carried over: Reins has no counterpart for this trainer argument."

    def note_changes(self, key: str, changes: list[str]) -> None:
        if changes:
            self.notes[key] = f"Not carried over: what the script does to it with {', '.join(changes)}."

    def reward_name(self, function: Any) -> Any:
        if isinstance(function, Function):
            return self.references.reward_name(function)
        if isinstance(function, Loaded):
            options = [key for key in function.options if key in ("adapter", "revision", "subfolder")]
            self.note_changes(f"reward_funcs.{function.name}", [*options, *function.changes()])
            return function.name
        return function.path if isinstance(function, Imported) else function

    def to_json(self, value: Any, key: str) -> Any:
        """Converts to JSON. An unknown value gets a note, and is null in a list and omitted elsewhere."""
        self.script.count_step()
        if isinstance(value, dict) and not isinstance(value, (Loaded, Data)):
            fields = {name: self.to_json(item, f"{key}.{name}".lstrip(".")) for name, item in value.items()}
            return {name: item for name, item in fields.items() if item is not None or value[name] is None}
        if isinstance(value, list):
            return [self.to_json(item, key) for item in value]
        # Such as torch.bfloat16 and TaskType.CAUSAL_LM.
        if isinstance(value, Imported) and re.search(r"^torch\.\w+$|Type\.\w+$", value.path):
            return value.path.rpartition(".")[2]
        if is_literal(value) and not (isinstance(value, float) and not math.isfinite(value)):
            return value
        if not key.endswith("pad_token_id"):
            location = f" at line {value.line}" if isinstance(value, Unknown) else ""
            self.notes[key] = (
                f"Not carried over: the script computes it{location}, so a default is used. "
                "Set it in a YAML file after the script, or set its counterpart with --set."
            )
        return None

    def result(self) -> dict[str, Any]:
        self.trainer_kwargs.pop("args", None)
        kind = (
            self.script.trainer_name.replace("Trainer", "Config")
            if self.script.trainer_name in TRAINERS
            else ""
        )
        matching = [config for config in self.script.configs if kind in ("", config.kind)]
        config = (
            self.script.chosen_config
            if self.script.chosen_config is not None
            else matching[-1]
            if matching
            else Record(kind or "TRLConfig", {})
        )
        if kind and config.kind not in (kind, "TrainingArguments"):
            raise UnsupportedTrainer(f"{self.script.trainer_name} with a {config.kind}")
        config = Record(kind or config.kind, config)
        extra_settings = dict(self.script.extra_settings)
        self.take_model(extra_settings, config.kind == "RewardConfig")
        self.take_data(extra_settings)
        self.take_other_arguments(extra_settings)
        for holder in (extra_settings, config.get("model")):
            adapter = holder.get("peft_config") if isinstance(holder, dict) else None
            if isinstance(adapter, Record) and adapter.kind not in ("", "LoraConfig"):
                adapter["peft_type"] = adapter.kind.replace("Config", "")
        if (
            isinstance(options := config.get("model_init_kwargs"), dict)
            and "model_init_kwargs" in extra_settings
        ):
            extra_settings["model_init_kwargs"] = {**options, **extra_settings["model_init_kwargs"]}
        for name in self.script.subclasses:
            self.notes[name] = "Not carried over: the methods of the script's own class."
        if config.kind == "TRLConfig":
            extra_settings.pop("peft_config", None)
            if isinstance(model := config.get("model"), dict) and "model_name_or_path" in extra_settings:
                model["model_path"] = extra_settings.pop("model_name_or_path")
        elif config.kind == "PPOConfig" and (self.script.sampling or self.script.sampling_call):
            extra_settings["generation_kwargs"] = sampling = {
                **self.script.sampling,
                **(self.script.sampling_call or {}),
            }
            if "output_length" in extra_settings:
                sampling.pop("max_new_tokens", None)
        if self.script.classifier is not None and config.kind in ("PPOConfig", "TRLConfig"):
            extra_settings.setdefault("reward_model", self.script.classifier)
        if "reward_model" not in extra_settings and "reward_model" not in config:
            extra_settings.pop("function_to_apply", None)
        if (functions := extra_settings.get("reward_funcs")) is not None:
            listed = functions if isinstance(functions, list) else [functions]
            extra_settings["reward_funcs"] = [self.reward_name(function) for function in listed]
        if len({each.kind for each in self.script.configs}) > 1 and config.kind != "TRLConfig":
            self.notes[config.kind] = "The script configures several trainers. This one, the last, is used."
        settings = self.to_json({**config, **extra_settings}, "")
        return {
            "class": config.kind,
            "settings": settings,
            "notes": self.notes,
        }


def read(file: Path) -> dict[str, Any]:
    try:
        tree = ast.parse(file.read_bytes())
        script = Script()
        script.run_module(tree.body)
        # A launcher such as fire calls the training function, so trace the functions not called yet.
        script.in_main_guard = True
        for name, function in list(script.globals.items()):
            if isinstance(function, Function) and name not in script.traced and not script.trainer_name:
                script.trace(function, [], {})
        if script.configs or script.trainer_name:
            return Settings(script, References(script, file, tree)).result()
    except UnsupportedTrainer as trainer:
        return {
            "error": f"trains with {trainer}, which Reins does not have.",
            "fix": f"Reins imports trlX's PPO and SFT, and TRL's {', '.join(TRAINERS)}.",
        }
    except (SyntaxError, ValueError) as error:
        cause = f" at line {error.lineno}: {error.msg}" if isinstance(error, SyntaxError) else f": {error}"
        return {"error": f"is not valid Python{cause}.", "fix": "Fix that line, and save the file as UTF-8."}
    except (TooLarge, RecursionError, MemoryError):
        return {
            "error": "is too long or too deeply nested to analyze.",
            "fix": "Pass the settings as JSON or YAML.",
        }
    return {
        "error": "creates no PPOConfig, GRPOConfig, DPOConfig or other configuration of TRL or trlX.",
        "fix": "Pass the script that does, or the settings as JSON or YAML.",
    }


if __name__ == "__main__":
    print(json.dumps(read(Path(sys.argv[1]))))
