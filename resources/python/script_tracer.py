"""Follows a TRL or trlX script's calls up to its trainer, without running it."""

from __future__ import annotations

import ast
import re
from typing import Any

from script_objects import HARMLESS_ATTRIBUTES, MUTATORS, WRAPPERS, Data, Loaded, load_dataset
from script_values import Imported, Reader, Record, Unknown, is_main_guard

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
    def __init__(self) -> None:
        super().__init__()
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

    def run_module(self, statements: list[ast.stmt]) -> None:
        for node in statements:
            before = dict(self.globals)
            self.steps += len(before) // 100  # copying counts as work
            self.statement(node, self.globals)
            if not (isinstance(node, ast.If) and is_main_guard(node)):
                self.importable.update({k: v for k, v in self.globals.items() if v is not before.get(k)})
