"""Tracks the models, tokenizers and datasets that a script loads, until they are passed to a trainer."""

from __future__ import annotations

import re
from typing import Any

from script_values import Record

# Calls that return the model that they are passed or called on.
WRAPPERS = {
    *("get_peft_model", "prepare_model_for_kbit_training", "create_reference_model", "deepcopy", "compile"),
    *("to", "cuda", "eval", "train", "half", "bfloat16", "float", "requires_grad_"),
}
# Calls that modify the model, tokenizer or trainer that they are passed.
MUTATORS = {"clone_chat_template", "setup_chat_format", "get_chat_template", "train_on_responses_only"}
HARMLESS_ATTRIBUTES = {"pad_token", "pad_token_id", "padding_side"}


class Loaded(Record):
    """The result of from_pretrained. Its fields are the attributes that the script assigns afterwards."""

    def __init__(self, class_name: str, name: Any, options: dict[str, Any]) -> None:
        super().__init__("Loaded", {})
        self.class_name = class_name
        self.name = name
        self.options = options
        self.calls: list[str] = []  # the methods called on it

    @property
    def generates(self) -> bool:
        return bool(re.search("CausalLM|LMHead|Seq2SeqLM|FastLanguageModel", self.class_name))

    def with_options(self, **options: Any) -> Loaded:
        copy = Loaded(self.class_name, self.name, {**self.options, **options})
        copy.update(self)
        copy.calls = self.calls
        return copy

    def merged(self) -> Loaded:
        """The model after merge_and_unload. The adapter becomes a change to the base, reported in a note."""
        copy = self.with_options()
        copy[f"the adapter {copy.options.pop('adapter', 'in it')}"] = None
        return copy

    def changes(self) -> list[str]:
        changing = [name for name in self.calls if re.match("add_|resize_|load_|merge_", name)]
        return sorted({*self, *changing} - HARMLESS_ATTRIBUTES)


class Data(Record):
    """The result of load_dataset or load_from_disk: one split, or all splits if `split` is None."""

    def __init__(
        self, source: Any, config: Any = None, split: Any = None, steps: tuple[str, ...] = ()
    ) -> None:
        super().__init__("Data", {})
        self.source = source  # a name or a path, a list of them, or a dict of them by split
        self.config = config
        self.split = split
        self.steps = steps  # the methods that have changed its rows

    def get(self, key: Any, default: Any = None) -> Any:
        if key in self:  # the script has replaced this split
            return self[key]
        if "train_test_split" in self.steps:
            return self if key == "train" else default
        return Data(self.source, self.config, key, self.steps) if self.split is None else default

    def after(self, method: str) -> Data:
        return Data(self.source, self.config, self.split, (*self.steps, method))

    def settings(self, is_eval: bool) -> dict[str, Any]:
        """The dataset's settings, under the names of TRL's command line."""
        prefix = "eval_" if is_eval else ""
        if isinstance(self.source, dict):
            return {f"{prefix}dataset_name": self.source.get(self.split or "train")}
        optional = {"dataset_config": self.config, "dataset_train_split": self.split}
        return {
            f"{prefix}dataset_name": self.source,
            **{prefix + k: v for k, v in optional.items() if v is not None},
        }


def load_dataset(values: list[Any], kwargs: dict[str, Any]) -> Data:
    arguments = {**dict(zip(("path", "name", "data_dir", "data_files", "split"), values)), **kwargs}
    path, files = arguments.get("path", arguments.get("dataset_path")), arguments.get("data_files")
    options = tuple(f"load_dataset({key}=…)" for key in ("data_dir", "revision", "field") if key in arguments)
    if files is None:
        return Data(path, arguments.get("name"), arguments.get("split"), options)
    if path not in ("json", "csv", "parquet", "text", "arrow"):
        options += (f"load_dataset({path!r}, data_files=…)",)
    split = arguments.get("split")
    if isinstance(split, str) and not split.isidentifier():
        split, options = split.partition("[")[0], (*options, f"load_dataset(split={split!r})")
    return Data(files if isinstance(files, dict) else {"train": files}, None, split, options)
