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

from reins_script import TrainingScope  # noqa: E402
from script_objects import HARMLESS_ATTRIBUTES, MUTATORS, WRAPPERS, Data, Loaded, load_dataset  # noqa: E402
from script_values import Function, Imported, Reader, Record, TooLarge, Unknown, is_literal, is_main_guard  # noqa: E402

TRAINER_CLASS = re.compile(r"(TRL|PPO|PPOv2|GRPO|RLOO|DPO|SFT|Reward|KTO|CPO|ORPO|OnlineDPO)Config")
MAX_ITEMS = 100
PIPELINES = ("sentiment-analysis", "text-classification")
LOADING_OPTIONS = (
    "peft_config",
    "quantization_config",
    "reward_adapter",
    "load_in_4bit",
    "load_in_8bit",
    "torch_dtype",
    "dtype",
    "revision",
)
# The trainers that Reins supports, each with its positional parameters.
TRAINERS = {
    "SFTTrainer": "model args data_collator train_dataset eval_dataset processing_class",
    "RewardTrainer": "model args data_collator train_dataset eval_dataset processing_class",
    "DPOTrainer": "model ref_model args data_collator train_dataset eval_dataset processing_class",
    "GRPOTrainer": "model reward_funcs args train_dataset eval_dataset processing_class",
    "RLOOTrainer": "model reward_funcs args train_dataset eval_dataset processing_class",
    "PPOTrainer": "config model ref_model tokenizer dataset optimizer data_collator num_shared_layers",
}


class UnsupportedTrainer(Exception):
    """The script uses a trainer that Reins does not support."""


def trlx_defaults(method: str) -> Record:
    """The result of trlX's default_…_config, where it differs from the importer's own defaults."""
    is_ppo = method == "ppo"
    rate = 3e-5 if is_ppo else 1e-4
    optimizer = {"lr": rate, "betas": [0.9, 0.95], "eps": 1e-8, "weight_decay": 1e-6}
    sampling = {"max_new_tokens": 40, "top_k": 0, "top_p": 1.0, "do_sample": True}
    sections: dict[str, dict[str, Any]] = {
        "train": {} if is_ppo else {"total_steps": 1000, "batch_size": 8},
        "model": {"model_path": "lvwerra/gpt2-imdb", "num_layers_unfrozen": 2}
        if is_ppo
        else {"model_path": "gpt2"},
        "tokenizer": {},
        "optimizer": {"name": "adamw", "kwargs": optimizer},
        "scheduler": {"name": "cosine_annealing", "kwargs": {"T_max": 1e12, "eta_min": rate}},
        "method": {
            "name": f"{method}config",
            "gen_kwargs": sampling,
            **({"chunk_size": 128} if is_ppo else {}),
        },
    }
    return Record("TRLConfig", {name: Record("", fields) for name, fields in sections.items()})


def merged(base: Any, changes: dict[str, Any]) -> Any:
    """Merges as trlX's config update does: section by section, with dotted keys."""
    result = Record(getattr(base, "kind", ""), base)
    for dotted, value in changes.items():
        key, _, rest = dotted.partition(".")
        change = {rest: value} if rest else value
        both = isinstance(change, dict) and isinstance(result.get(key), dict)
        result[key] = merged(result[key], change) if both else change
    return result


class Script(Reader):
    def __init__(self, file: Path, tree: ast.Module) -> None:
        super().__init__()
        self.file = file
        self.training = TrainingScope(tree)
        self.configs: list[Record] = []
        self.chosen_config: Record | None = None  # the config that was passed to a trainer
        self.extra_settings: dict[str, Any] = {}  # what the script sets outside the trainer's configuration
        self.sampling: dict[str, Any] = {}
        self.sampling_call: dict[str, Any] | None = None
        self.options = Record("", {})
        self.classifier: Any = None
        self.loaded: list[Loaded] = []
        self.first_data: Data | None = None
        self.trainer_name = ""
        self.trainer_kwargs: dict[str, Any] = {}  # the last trainer's arguments, by name
        self.trains_on_import = False
        self.importable: dict[str, Any] = {}  # the names that importing the script defines
        self.notes = {"": "Only the script's settings are read, not what its code does to data and rewards."}

    def assigned(self, name: str, value: Any) -> None:
        if isinstance(value, Record) and value.kind == "LengthSampler":
            if re.search("input|prompt|query", name):
                self.extra_settings["input_length"] = value["range"]
            elif re.search("output|response|gen", name):
                self.extra_settings["output_length"] = value["range"]
        elif isinstance(value, dict) and re.fullmatch(r"gen\w*_kwargs", name):
            self.sampling = value
        elif isinstance(value, dict) and "function_to_apply" in value:
            self.extra_settings["function_to_apply"] = value["function_to_apply"]

    def library_call(
        self, name: str, owner: Any, values: list[Any], kwargs: dict[str, Any], line: int
    ) -> Any:
        first = values[0] if values else None
        if name == "dict":
            return {**(first if isinstance(first, dict) else {}), **kwargs}
        if name == "field":
            return kwargs.get("default", Unknown(line))
        if name == "LengthSampler" and len(values) == 2 and all(isinstance(value, int) for value in values):
            return Record(name, {"range": [values[0], values[1] - 1]})
        if name.endswith(("Config", "Arguments")):
            return self.make(name, kwargs)
        if isinstance(owner, list) and name in ("append", "extend") and values:
            owner += first[:MAX_ITEMS] if name == "extend" and isinstance(first, list) else [first]
        for read in (self.object_call, self.command_line, self.trlx_call):
            if (result := read(name, owner, values, kwargs)) is not None:
                return result
        if name.endswith("Trainer") or (name == "train" and getattr(owner, "path", "") == "trlx"):
            return self.trainer(name, values, kwargs)
        self.observe(name, owner, values, kwargs)
        if name in MUTATORS or (
            re.search("freeze|patch|inject|replace|convert", name) and isinstance(first, Loaded)
        ):
            self.notes[name] = "Not carried over: the changes that this call makes."
        return Unknown(line)

    def library_object(self, path: str) -> None:
        if re.fullmatch(r"trl\.experimental\.(?!ppo\.).*Trainer", path):
            raise UnsupportedTrainer(path)

    def changed(self, target: ast.expr, root: Any) -> None:
        is_traced = isinstance(root, (Loaded, Data)) or getattr(root, "kind", "") == "trainer"
        name = getattr(target, "attr", "an item")
        if name.startswith("requires_grad") or (
            is_traced and name not in (*HARMLESS_ATTRIBUTES, "use_cache")
        ):
            self.notes[name] = f"Not carried over: line {target.lineno} changes it."

    def object_call(self, name: str, owner: Any, values: list[Any], kwargs: dict[str, Any]) -> Any:
        first = values[0] if values else kwargs.get("model")
        if name in ("load_dataset", "load_from_disk"):
            data = load_dataset(values, kwargs)
            self.first_data = data if self.first_data is None else self.first_data
            return data
        if isinstance(owner, Data):
            return owner if name == "shuffle" else owner.after(name)
        if name == "from_pretrained" and isinstance(owner, Imported):
            return self.from_pretrained(owner.path, values, kwargs)
        if (
            getattr(owner, "kind", "") == "trainer"
            and (values or kwargs)
            and name in ("train", "add_callback")
        ):
            self.notes[", ".join(kwargs) or name] = (
                f"Not carried over: it is passed to the trainer's {name}()."
            )
        model = owner if isinstance(owner, Loaded) else first
        if not isinstance(model, Loaded) or name == "generate":
            return None
        if name == "get_peft_model":
            config = values[1] if len(values) > 1 else kwargs.get("peft_config", Record("LoraConfig", kwargs))
            return model.with_options(peft_config=config)
        if name in WRAPPERS:
            self.observe(name, owner, values, kwargs)
            return model
        if model is owner:
            model.calls.append(name)
        return model.merged() if name == "merge_and_unload" else None

    def from_pretrained(self, path: str, values: list[Any], kwargs: dict[str, Any]) -> Any:
        options = dict(kwargs)
        names = [
            options.pop(key) for key in ("pretrained_model_name_or_path", "model_name") if key in options
        ]
        first = next(iter(values + names), None)
        if isinstance(first, Loaded) and path.rpartition(".")[2].startswith("PeftModel"):
            model = first.with_options(adapter=values[1] if len(values) > 1 else kwargs.get("model_id"))
            model.update({f"the adapter's {key}": None for key in ("revision", "subfolder") if key in kwargs})
            return model
        if isinstance(first, Loaded):  # a value head around it
            return first.with_options(**options)
        self.loaded.append(model := Loaded(path, first, options))
        if "SequenceClassification" in path:
            self.classifier = first
        return [model, Loaded("Tokenizer", first, {})] if "FastLanguageModel" in path else model

    def make(self, kind: str, fields: dict[str, Any]) -> Record:
        record = Record(kind, fields)
        if TRAINER_CLASS.fullmatch(kind):
            self.configs.append(record)
        elif kind == "LoraConfig":
            self.extra_settings["peft_config"] = record
        elif kind == "BitsAndBytesConfig" and record.get("load_in_4bit") is True:
            record.setdefault("bnb_4bit_quant_type", "fp4")
        return record

    def command_line(self, name: str, owner: Any, values: list[Any], kwargs: dict[str, Any]) -> Any:
        if name == "add_argument" and values and isinstance(values[-1], str):
            switch = {"store_true": False, "store_false": True}.get(str(kwargs.get("action")))
            flag = max((value for value in values if isinstance(value, str)), key=len)
            self.options[str(kwargs.get("dest", flag.lstrip("-").replace("-", "_")))] = kwargs.get(
                "default", switch
            )
        elif name in ("HfArgumentParser", "TrlParser") and values:
            return Record("parser", {"classes": values[0] if isinstance(values[0], list) else values[:1]})
        elif name.startswith(("parse_args", "parse_known_args")):
            self.notes["command line"] = (
                "The script's options use their defaults. Add the values that you pass it with --set."
            )
            if getattr(owner, "kind", "") != "parser":
                return self.options if name == "parse_args" else [self.options, []]
            return [
                self.make(kind.kind, kind)
                if isinstance(kind, Record)
                else self.make(getattr(kind, "path", "").rpartition(".")[2], {})
                for kind in owner["classes"]
            ]
        return None

    def trlx_call(self, name: str, owner: Any, values: list[Any], kwargs: dict[str, Any]) -> Any:
        on_class = isinstance(owner, Imported) and owner.path.endswith("TRLConfig")
        if match := re.fullmatch(r"default_(ppo|sft|ilql)_config", name):
            return self.make("TRLConfig", trlx_defaults(match[1]))
        if on_class and name == "load_yaml":
            self.notes["load_yaml"] = "Pass the YAML file that the script loads as a FILE before the script."
            sections = {name: {} for name in ("train", "model", "tokenizer")}  # type: ignore[var-annotated]
            inner_keys = {"optimizer": "kwargs", "scheduler": "kwargs", "method": "gen_kwargs"}
            return self.make(
                "TRLConfig", {**sections, **{name: {inner: {}} for name, inner in inner_keys.items()}}
            )
        if on_class and name in ("update", "from_dict") and values and isinstance(values[0], dict):
            changes = values[1] if len(values) > 1 and isinstance(values[1], dict) else {}
            return self.make("TRLConfig", merged(values[0], changes))
        if isinstance(owner, Record) and name == "evolve":
            return self.make(owner.kind, merged(owner, kwargs))
        if isinstance(owner, dict) and name in ("to_dict", "copy"):
            return merged(owner, {})
        if isinstance(owner, dict) and name == "update":
            owner.update(values[0] if values and isinstance(values[0], dict) else {}, **kwargs)
        return None

    def observe(self, name: str, owner: Any, values: list[Any], kwargs: dict[str, Any]) -> None:
        first = values[0] if values else None
        if name == "putenv" and first == "CUDA_VISIBLE_DEVICES" and len(values) == 2:
            self.extra_settings["env"] = {first: values[1]}
        elif name == "pipeline" and (task := kwargs.get("task", first)) in PIPELINES:
            model = kwargs.get("model", values[1] if len(values) > 1 else None)
            self.extra_settings["reward_model"] = f"{task}:{model}" if isinstance(model, str) else model
            self.extra_settings["function_to_apply"] = kwargs.get(
                "function_to_apply", self.extra_settings.get("function_to_apply", "softmax")
            )
        elif name == "create_reference_model" and "num_shared_layers" in kwargs:
            self.extra_settings["num_shared_layers"] = kwargs["num_shared_layers"]
        elif name == "generate" and self.sampling_call is None:
            sampler = kwargs.pop("length_sampler", None)
            self.assigned("output", sampler)
            self.sampling_call = {
                key: value for key, value in kwargs.items() if key not in ("input_ids", "attention_mask")
            }

    def trainer(self, name: str, values: list[Any], kwargs: dict[str, Any]) -> Record:
        if name != "train" and name not in TRAINERS:
            raise UnsupportedTrainer(name)
        # A worker skips the training of a plain script; see reins_script.without_training.
        is_skipped = name in TRAINERS and len(self.call_stack) <= 1 and not self.subclasses
        self.trains_on_import |= not self.in_main_guard and not is_skipped
        if self.trainer_name:
            self.notes[name] = "The script creates several trainers. This one, the last, is used."
        self.trainer_name = name
        positional = TRAINERS.get(name, "model_path reward_fn").split()
        positional += [f"argument {number + 1}" for number in range(len(positional), len(values))]
        self.trainer_kwargs = {
            key: value
            for key, value in {**dict(zip(positional, values)), **kwargs}.items()
            if value is not None
        }
        if name == "PPOTrainer" and {"value_model", "reward_model", "args"} & set(self.trainer_kwargs):
            raise UnsupportedTrainer("PPOTrainer of TRL 0.12 and later")
        for key, value in list(self.trainer_kwargs.items()):
            if (
                isinstance(value, Record)
                and value.kind.endswith(("Config", "Arguments"))
                and key not in LOADING_OPTIONS
            ):
                self.chosen_config = self.trainer_kwargs.pop(key)
        # The script may still change these, as fields of the trainer.
        self.trainer_kwargs = Record("trainer", {**self.trainer_kwargs, "args": self.chosen_config})
        return self.trainer_kwargs

    def take_model(self, extra_settings: dict[str, Any], scores: bool) -> None:
        """The policy is the trainer's model or, if that cannot be traced, the only model loaded."""
        model = self.trainer_kwargs.pop("model", self.trainer_kwargs.pop("model_path", None))
        reference = self.trainer_kwargs.pop("ref_model", None)
        if not isinstance(model, (str, Loaded)):
            matching = [m for m in self.loaded if m.generates != scores and "Tokenizer" not in m.class_name]
            matching = [m for m in matching if m is not reference]
            if matching and all(m.name == matching[0].name for m in matching):
                model = matching[0]
        elif self.trainer_name != "train":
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
        if not isinstance(train, Data) and (first := self.first_data) is not None:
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
                tools = value if isinstance(value, list) else [value]
                are_named = all(isinstance(tool, Imported) or self.top_level_name(tool) for tool in tools)
                whole = None if are_named else self.set_up_name(key)
                extra_settings[key] = (
                    [whole] if whole else [self.importable_name(key, tool) for tool in tools]
                )
            elif key == "environment_factory":
                extra_settings[key] = self.importable_name(key, value)
            elif key == "rollout_func":
                extra_settings[key] = True
            elif key in (*LOADING_OPTIONS, "reward_funcs", "stop_sequences") or is_literal(value):
                extra_settings[key] = value
            else:
                self.notes[key] = "Not carried over: Reins has no counterpart for this trainer argument."

    def note_changes(self, key: str, changes: list[str]) -> None:
        if changes:
            self.notes[key] = f"Not carried over: what the script does to it with {', '.join(changes)}."

    def note_set_up(self, key: str) -> bool:
        """Says which statements a worker runs to create the trainer's argument. False if it cannot."""
        statements = self.training.needed_for([key]) if key in self.training.arguments else None
        if statements:
            lines = ", ".join(str(statement.lineno) for statement in statements)
            self.notes[key] = (
                f"To set it up, each rank runs the script's statements at line {lines}. Command-line options "
                "that they read have their defaults, so edit those in the script."
            )
        elif statements is None and key in self.training.arguments:
            self.notes[key] = "Not carried over: what the script does to it before training."
        return statements is not None

    def set_up_name(self, key: str) -> str | None:
        """For an argument of the trainer that exists only when the script trains."""
        if self.trains_on_import or not self.note_set_up(key):
            return None
        name = getattr(self.training.arguments[key], "id", key)
        return f"{self.file}:{name}"

    def top_level_name(self, value: Any) -> str:
        return next((name for name, bound in self.importable.items() if bound is value), "")

    def importable_name(self, key: str, value: Any) -> str | None:
        """Where a worker finds `value`: as FILE:name, or as a dotted path. None, with a note, if nowhere."""
        if (name := self.top_level_name(value)) and not self.trains_on_import:
            self.note_set_up(key)
            return f"{self.file}:{name}"
        if isinstance(value, Imported):
            return value.path
        if key == "environment_factory" and (reference := self.set_up_name(key)):
            return reference
        subject = value.node.name if isinstance(value, Function) else "it"
        self.notes[key if subject == "it" else f"{key}.{subject}"] = (
            f"Not carried over: importing the script would start its training. Move {subject} to a file of "
            'its own, or put the training under `if __name__ == "__main__"`.'
            if self.trains_on_import
            else f"Not carried over: the script creates {subject} only when it trains. Define {subject} at "
            "the top level of the file, outside any function or main guard, and import again."
        )
        return None

    def run_module(self, statements: list[ast.stmt]) -> None:
        for node in statements:
            before = dict(self.globals)
            self.steps += len(before) // 100  # copying counts as work
            self.statement(node, self.globals)
            if not (isinstance(node, ast.If) and is_main_guard(node)):
                self.importable.update({k: v for k, v in self.globals.items() if v is not before.get(k)})

    def reward_name(self, function: Any) -> Any:
        if isinstance(function, Function) and self.trains_on_import:
            self.notes[f"reward_funcs.{function.node.name}"] = (
                "Not carried over: importing the script would start its training. Move the function to a "
                'file of its own, or put the training under `if __name__ == "__main__"`.'
            )
            return None
        if isinstance(function, Function):
            return f"{self.file}:{function.node.name}"
        if isinstance(function, Loaded):
            options = [key for key in function.options if key in ("adapter", "revision", "subfolder")]
            self.note_changes(f"reward_funcs.{function.name}", [*options, *function.changes()])
            return function.name
        return function.path if isinstance(function, Imported) else function

    def to_json(self, value: Any, key: str) -> Any:
        """Converts to JSON. An unknown value gets a note, and is null in a list and omitted elsewhere."""
        self.count_step()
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
        kind = self.trainer_name.replace("Trainer", "Config") if self.trainer_name in TRAINERS else ""
        matching = [config for config in self.configs if kind in ("", config.kind)]
        config = (
            self.chosen_config
            if self.chosen_config is not None
            else matching[-1]
            if matching
            else Record(kind or "TRLConfig", {})
        )
        if kind and config.kind not in (kind, "TrainingArguments"):
            raise UnsupportedTrainer(f"{self.trainer_name} with a {config.kind}")
        config = Record(kind or config.kind, config)
        extra_settings = dict(self.extra_settings)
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
        for name in self.subclasses:
            self.notes[name] = "Not carried over: the methods of the script's own class."
        if config.kind == "TRLConfig":
            extra_settings.pop("peft_config", None)
            if isinstance(model := config.get("model"), dict) and "model_name_or_path" in extra_settings:
                model["model_path"] = extra_settings.pop("model_name_or_path")
        elif config.kind == "PPOConfig" and (self.sampling or self.sampling_call):
            extra_settings["generation_kwargs"] = sampling = {**self.sampling, **(self.sampling_call or {})}
            if "output_length" in extra_settings:
                sampling.pop("max_new_tokens", None)
        if self.classifier is not None and config.kind in ("PPOConfig", "TRLConfig"):
            extra_settings.setdefault("reward_model", self.classifier)
        if "reward_model" not in extra_settings and "reward_model" not in config:
            extra_settings.pop("function_to_apply", None)
        if (functions := extra_settings.get("reward_funcs")) is not None:
            listed = functions if isinstance(functions, list) else [functions]
            extra_settings["reward_funcs"] = [self.reward_name(function) for function in listed]
        if len({each.kind for each in self.configs}) > 1 and config.kind != "TRLConfig":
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
        script = Script(file, tree)
        script.run_module(tree.body)
        # A launcher such as fire calls the training function, so trace the functions not called yet.
        script.in_main_guard = True
        for name, function in list(script.globals.items()):
            if isinstance(function, Function) and name not in script.traced and not script.trainer_name:
                script.trace(function, [], {})
        if script.configs or script.trainer_name:
            return script.result()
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
