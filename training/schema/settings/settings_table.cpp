// The table of settings. The specs add the algorithms and reward types that list a setting, and their
// defaults.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <stdexcept>

#include "schema/settings/settings.h"
#include "schema/specs/algorithm_spec.h"
#include "schema/specs/reward_spec.h"

namespace reins {
namespace {

std::vector<Setting> with_specs(std::vector<Setting> table) {
    const auto row = [&](const std::string& key) -> Setting& {
        const auto found = std::ranges::find(table, key, &Setting::key);
        if (found == table.end()) throw std::logic_error("A spec lists an unknown setting: " + key);
        return *found;
    };
    for (const AlgorithmSpec& spec : algorithm_specs()) {
        row("algorithm.name").choices.push_back(spec.name);
        for (const std::string& key : spec.settings) row(key).only_for.push_back(spec.name);
        for (const auto& [key, value] : spec.defaults.items()) row(key).algorithm_defaults[spec.name] = value;
    }
    for (const RewardSpec& spec : reward_specs()) {
        row("rewards[].type").choices.push_back(spec.name);
        for (const std::string& field : spec.settings) {
            std::vector<std::string>& types = row(std::string(kRewardPrefix) + field).only_for;
            // The error for a misplaced setting suggests the first type, and a rule is the simplest.
            types.insert(spec.scored_by == ScoredBy::Rule ? types.begin() : types.end(), spec.name);
        }
    }
    return table;
}

// "a, b and c"
std::string joined_with_and(const std::vector<std::string>& names) {
    if (names.size() == 1) return names.front();
    return fmt::format("{} and {}", fmt::join(names.begin(), names.end() - 1, ", "), names.back());
}

}  // namespace

const std::vector<Setting>& settings() {
    using enum SettingType;
    static const Json none = nullptr;
    static const Json empty_list = Json::array();
    static const Json empty_object = Json::object();
    using Names = std::vector<std::string>;
    using Spec = AlgorithmSpec;
    static const Names online = algorithms_where(&Spec::is_online);
    static const Names offline = algorithms_where(&Spec::is_offline);
    static const Names generating = algorithms_where(&Spec::generates);
    static const Names from_pairs = algorithms_where(&Spec::reads_pairs);
    static const Names with_values = algorithms_where(&Spec::has_value_function);
    static const Names with_groups = algorithms_where(&Spec::compares_groups);
    static const Names from_examples =
        algorithms_where([](const Spec& spec) { return spec.trains_on == TrainsOn::Examples; });
    static const Names online_without_values =
        algorithms_where([](const Spec& spec) { return spec.is_online() && !spec.has_value_function; });
    static const Names offline_generating =
        algorithms_where([](const Spec& spec) { return spec.is_offline() && spec.generates(); });
    constexpr unsigned kAlert = kNullable | kAdvanced | kAboveMin;
    // clang-format off
    static const std::vector<Setting> table = with_specs({
        {.key = "version", .label = "Format version", .type = Integer, .default_value = kConfigVersion,
         .help = "The version of the configuration format.", .traits = kHidden | kFixed, .min = 1},
        {.key = "name", .label = "Name", .type = String, .default_value = "run",
         .help = "Shown in run lists, and used to name the run folder."},
        {.key = "seed", .label = "Seed", .type = Integer, .default_value = 0,
         .help = "The same seed gives the same run, on any number of ranks.", .traits = kFixed, .min = 0},
        {.key = "steps", .label = "Steps", .type = Integer, .default_value = 100,
         .help = "Number of training steps. Each trains on one batch.", .min = 1, .unit = "steps"},

        {.key = "policy.model", .label = "Policy model", .type = Model, .default_value = none,
         .help = "The model to train: a decoder such as GPT-2, Llama or Qwen, an earlier run, or preset:NAME to "
                 "train that preset first. A reward model may also be an encoder such as BERT.",
         .traits = kRequired | kFixed},
        {.key = "policy.revision", .label = "Revision", .type = String, .default_value = "main",
         .help = "The branch, tag or commit of a hub model.", .traits = kAdvanced | kFixed},
        {.key = "policy.precision", .label = "Precision", .type = Choice, .default_value = "auto",
         .help = "Precision of matrix multiplications. Auto uses bfloat16 if the hardware and the model support "
                 "it. Trained weights, losses and optimizer state stay in float32.",
         .choices = {"auto", "float32", "bfloat16"}},
        {.key = "policy.trainable_layers", .label = "Trainable layers", .type = Integer, .default_value = none,
         .help = "Train only this many top layers and the final norm. Null trains the whole model.",
         .traits = kNullable | kFixed, .min = 1, .unit = "layers"},
        {.key = "policy.lora", .label = "Train a LoRA adapter", .type = Group, .default_value = none,
         .help = "Freezes the model and trains small low-rank matrices. The reference model then needs no second "
                 "copy.",
         .traits = kNullable | kFixed},
        {.key = "policy.lora.rank", .label = "LoRA rank", .type = Integer, .default_value = 16,
         .help = "Inner dimension of the low-rank matrices.", .min = 1, .max = 4096},
        {.key = "policy.lora.alpha", .label = "LoRA alpha", .type = Number, .default_value = 32.0,
         .help = "The adapter's output is scaled by alpha / rank.", .traits = kAboveMin, .min = 0},
        {.key = "policy.lora.targets", .label = "LoRA target modules", .type = StringList,
         .default_value = "all-linear",
         .help = "Linear layers to adapt, by name suffix, such as q_proj. all-linear selects all those in the "
                 "transformer blocks.",
         .choices = {"all-linear", "all"}},
        {.key = "policy.lora.modules_to_save", .label = "Also train in full", .type = StringList,
         .default_value = empty_list,
         .help = "Modules to train in full and save with the adapter, such as lm_head or norm.",
         .traits = kAdvanced},
        {.key = "policy.lora.ensure_weight_tying", .label = "Keep embeddings tied", .type = Boolean,
         .default_value = false,
         .help = "Keep a tied embedding and lm_head as one matrix when either is trained in full.",
         .traits = kAdvanced},
        {.key = "policy.adapter", .label = "Start from adapter", .type = Model, .default_value = none,
         .help = "A PEFT LoRA adapter to continue training. The reference model is a frozen copy of it.",
         .traits = kNullable | kAdvanced | kFixed},
        {.key = "policy.reference", .label = "Reference model", .type = Model, .default_value = none,
         .help = "The model that the KL penalty and DPO compare the policy with. It needs the policy's tokenizer. "
                 "Null uses the initial policy.",
         .traits = kNullable | kAdvanced | kFixed, .only_for = algorithms_where(&Spec::needs_reference)},
        {.key = "policy.quantization", .label = "Quantization", .type = Choice, .default_value = "none",
         .help = "With an adapter, nf4 stores the frozen linear layers at 4.5 bits per weight. It is slower.",
         .traits = kFixed, .choices = {"none", "nf4"}},
        {.key = "policy.gradient_checkpointing", .label = "Gradient checkpointing", .type = Boolean,
         .default_value = false,
         .help = "Recomputes activations in the backward pass: far less memory, same result.", .traits = kAdvanced},

        {.key = "data.train", .label = "Training data", .type = File, .default_value = none,
         .help = "Prompts (examples for sft, pairs for reward_model and dpo). A file, a pattern, a folder, "
                 "hf://datasets/OWNER/NAME#CONFIG/SPLIT, or a list of those. Optional if an environment's reset() "
                 "gives the prompt.",
         .traits = kRequired | kData},
        {.key = "data.eval", .label = "Eval data", .type = File, .default_value = none,
         .help = "Rows like the training data, used only for evaluation.", .traits = kNullable | kData},
        {.key = "data.holdout", .label = "Eval fraction", .type = Number, .default_value = 0.0,
         .help = "Instead of data.eval, split off this fraction of the training prompts, with all their rows.",
         .traits = kFixed, .min = 0, .max = 0.9, .only_for = offline},
        {.key = "data.exclude_rows", .label = "Excluded rows", .type = IntegerList, .default_value = empty_list,
         .help = "Rows of the training data to skip, counted from 0 as in a sample's row. The other rows keep "
                 "their numbers and their order.",
         .traits = kAdvanced, .min = 0},
        {.key = "data.exclude_rows_of", .label = "Data of the excluded rows", .type = String,
         .default_value = none,
         .help = "A fingerprint of the data that data.exclude_rows refers to, filled in when the run starts. "
                 "Other data is refused. Null accepts the current data.",
         .traits = kNullable | kHidden},
        {.key = "data.prompt_column", .label = "Prompt column", .type = String, .default_value = none,
         .help = "The column with the prompt. Null looks for a name such as prompt, messages or question.",
         .traits = kNullable | kAdvanced},
        {.key = "data.extra_columns", .label = "Columns for rewards only", .type = StringList,
         .default_value = empty_list,
         .help = "Columns to hide from the model, such as system or input. * means every column that the row's "
                 "layout does not use.",
         .traits = kAdvanced},
        {.key = "data.format", .label = "File format", .type = Choice, .default_value = "auto",
         .help = "Auto uses the file extension. Any format may be gzipped.", .traits = kAdvanced,
         .choices = {"auto", "jsonl", "json", "csv", "tsv", "text", "parquet", "arrow"}},
        {.key = "data.encoding", .label = "Encoding", .type = String, .default_value = "auto",
         .help = "Encoding of files without a byte-order mark, such as windows-1252 or gbk. Auto means UTF-8.",
         .traits = kAdvanced},
        {.key = "data.delimiter", .label = "Delimiter", .type = String, .default_value = none,
         .help = "Cell separator: one character, tab, or none. Null detects a comma, semicolon, tab or pipe.",
         .traits = kNullable | kAdvanced},
        {.key = "data.header", .label = "Header line", .type = Integer, .default_value = "auto",
         .help = "Line number of the column names. 0 means no header: columns are named column_1, column_2 and so "
                 "on.",
         .traits = kAuto | kAdvanced, .min = 0},
        {.key = "data.quotes", .label = "Quoted cells", .type = Choice, .default_value = "auto",
         .help = "Whether table cells may be quoted. Auto allows it, except in a TSV file with malformed quoting.",
         .traits = kAdvanced, .choices = {"auto", "always", "never"}},
        {.key = "data.max_prompt_tokens", .label = "Max prompt length", .type = Integer, .default_value = 512,
         .help = "Prompt length limit, after templates.", .min = 1, .unit = "tokens", .only_for = online},
        {.key = "data.max_tokens", .label = "Max example length", .type = Integer, .default_value = 1024,
         .help = "Limit on prompt plus response. The model's own limit also applies.", .min = 2, .unit = "tokens",
         .only_for = offline},
        {.key = "data.learn", .label = "Tokens to train on", .type = Choice, .default_value = "auto",
         .help = "Tokens in the loss. Auto uses the completion, else all assistant turns, else the whole text.",
         .traits = kAdvanced, .choices = {"auto", "completion", "assistant", "all"}, .only_for = from_examples},
        {.key = "data.too_long", .label = "Overlong rows", .type = Choice, .default_value = "auto",
         .help = "Skip drops overlong rows. Cut truncates them from the start. Auto drops them, up to "
                 "data.max_left_out.",
         .choices = {"auto", "skip", "cut"}},
        {.key = "data.max_left_out", .label = "Max dropped rows", .type = Number, .default_value = 0.2,
         .help = "Refuse the run if more than this fraction of rows is empty, too long or otherwise unusable.",
         .traits = kAdvanced, .min = 0, .max = 1},
        {.key = "data.first_tokens.min", .label = "Min prompt prefix", .type = Integer, .default_value = 1,
         .help = "Shortest prefix to keep of each prompt.", .traits = kAdvanced, .min = 1, .unit = "tokens",
         .only_for = online},
        {.key = "data.first_tokens.max", .label = "Max prompt prefix", .type = Integer, .default_value = none,
         .help = "Keep only a random-length prefix of each prompt, up to this length. Null keeps all.",
         .traits = kNullable | kAdvanced, .min = 1, .unit = "tokens", .only_for = online},
        {.key = "data.shuffle", .label = "Shuffle", .type = Boolean, .default_value = true,
         .help = "Reshuffle the prompts for each epoch.", .traits = kAdvanced},
        {.key = "data.draw", .label = "Random columns", .type = Object, .default_value = empty_object,
         .help = R"(Columns sampled from a list for each prompt, as in {"control": ["[positive]", "[negative]"]}. )"
                 "Eval prompts cycle through the values.",
         .traits = kAdvanced, .only_for = online},
        {.key = "data.template", .label = "Prompt template", .type = String, .default_value = none,
         .help = "Builds the prompt, or a chat's last user message, from {prompt} and columns such as {control}.",
         .traits = kNullable | kAdvanced | kMultiline},
        {.key = "data.chat.apply", .label = "Chat template", .type = Choice, .default_value = "auto",
         .help = "Wrap plain-text prompts in the model's chat template. Auto does so if the model has a template "
                 "and the prompt is not formatted with it already. Chats always get the template.",
         .choices = {"auto", "always", "never"}},
        {.key = "data.chat.system", .label = "System prompt", .type = String, .default_value = none,
         .help = "Added to every chat that has no system message.", .traits = kNullable | kMultiline},
        {.key = "data.chat.arguments", .label = "Template arguments", .type = Object,
         .default_value = empty_object,
         .help = R"(Variables for the chat template, as in {"enable_thinking": false}.)", .traits = kAdvanced},
        {.key = "data.chat.template", .label = "Custom chat template", .type = File, .default_value = none,
         .help = "Jinja text or a file that replaces the model's chat template.",
         .traits = kNullable | kAdvanced | kOrText | kMultiline},

        {.key = "generation.max_new_tokens", .label = "Max response length", .type = Integer, .default_value = 64,
         .help = "Responses are truncated at this length.", .min = 1, .unit = "tokens", .only_for = generating},
        {.key = "generation.random_limit_from", .label = "Random limit from", .type = Integer,
         .default_value = none,
         .help = "Give each sample a random length limit from this to generation.max_new_tokens. Null turns it "
                 "off.",
         .traits = kNullable | kAdvanced, .min = 1, .unit = "tokens", .only_for = online},
        {.key = "generation.min_new_tokens", .label = "Min response length", .type = Integer, .default_value = 0,
         .help = "Stop tokens and stop strings are disabled for this many tokens.", .traits = kAdvanced, .min = 0,
         .unit = "tokens", .only_for = generating},
        {.key = "generation.temperature", .label = "Temperature", .type = Number, .default_value = 1.0,
         .help = "Divides the logits, in sampling and in every log-probability.", .min = 0.01, .max = 100,
         .only_for = generating},
        {.key = "generation.top_p", .label = "Top-p", .type = Number, .default_value = 1.0,
         .help = "Sample from the likeliest tokens up to this total probability. 1 turns it off.",
         .traits = kAdvanced | kAboveMin, .min = 0, .max = 1, .only_for = generating},
        {.key = "generation.top_k", .label = "Top-k", .type = Integer, .default_value = 0,
         .help = "Sample from this many likeliest tokens. 0 turns it off.", .traits = kAdvanced, .min = 0,
         .unit = "tokens", .only_for = generating},
        {.key = "generation.stop_tokens", .label = "Stop tokens", .type = StringList, .default_value = empty_list,
         .help = "Tokens that end a response, besides the model's EOS tokens.", .traits = kAdvanced,
         .only_for = generating},
        {.key = "generation.stop_strings", .label = "Stop strings", .type = StringList,
         .default_value = empty_list, .help = "A response ends at the token that completes any of these.",
         .traits = kAdvanced, .only_for = generating},
        {.key = "generation.cache_tokens", .label = "KV cache", .type = Integer, .default_value = "auto",
         .help = "KV cache capacity per rank. A smaller cache saves memory but generates more slowly. Auto uses "
                 "the free memory.",
         .traits = kAuto | kAdvanced, .min = 1, .unit = "tokens", .only_for = generating},
        {.key = "generation.second_pass", .label = "Second pass", .type = Group, .default_value = none,
         .help = "Builds a second prompt from each prompt and its response, and generates again.",
         .traits = kNullable | kAdvanced, .only_for = online},
        {.key = "generation.second_pass.template", .label = "Second prompt", .type = String, .default_value = none,
         .help = "A template using {prompt}, {response} and columns. In a chat it replaces the last user message.",
         .traits = kRequired | kAdvanced | kMultiline},
        {.key = "generation.second_pass.follow_up", .label = "As a new turn", .type = Boolean,
         .default_value = false,
         .help = "In a chat, keep the first exchange and add the second prompt as the user's next message.",
         .traits = kAdvanced},
        {.key = "generation.second_pass.max_new_tokens", .label = "Max second response", .type = Integer,
         .default_value = none, .help = "Null uses the first pass's limit.", .traits = kNullable | kAdvanced,
         .min = 1, .unit = "tokens"},
        {.key = "generation.second_pass.score", .label = "Passes to score", .type = Choice,
         .default_value = "second", .help = "Which responses the rewards score.", .traits = kAdvanced,
         .choices = {"first", "second", "both"}},
        {.key = "generation.second_pass.train", .label = "Passes to train", .type = Choice,
         .default_value = "both", .help = "A trained but unscored pass uses the other pass's reward.",
         .traits = kAdvanced, .choices = {"first", "second", "both"}},

        {.key = "environment", .label = "Use tools or an environment", .type = Group, .default_value = none,
         .help = "The policy takes several turns, and your Python code answers each. generation.max_new_tokens "
                 "covers all turns and results.",
         .traits = kNullable, .only_for = online},
        {.key = "environment.file", .label = "Python file", .type = File, .default_value = none,
         .help = "Defines the tools, the environment or the agent. It can import modules next to it.",
         .traits = kNullable},
        {.key = "environment.tools", .label = "Tools", .type = StringList, .default_value = empty_list,
         .help = "Functions that the policy may call, with type hints and Google-style docstrings.",
         .traits = kAdvanced},
        {.key = "environment.factory", .label = "Environment class", .type = String, .default_value = none,
         .help = "A class with reset(), whose other public methods are tools. Also a function that returns one, or "
                 "a dict of them.",
         .traits = kNullable | kAdvanced},
        {.key = "environment.agent", .label = "OpenRLHF agent", .type = String, .default_value = none,
         .help = "A class with reset() and step(), which answers each turn with plain text.",
         .traits = kNullable | kAdvanced},
        {.key = "environment.python_tool", .label = "Python tool", .type = Boolean, .default_value = false,
         .help = "Adds a tool that runs the policy's Python code in a sandbox."},
        {.key = "environment.max_turns", .label = "Max turns", .type = Integer, .default_value = none,
         .help = "The policy's turns per episode. A call in the last is not run. Null sets no limit.",
         .traits = kNullable, .min = 1, .unit = "turns"},
        {.key = "environment.interpreter", .label = "Interpreter", .type = File, .default_value = "python3",
         .help = "A Python with the packages that the file needs.", .traits = kOrText | kAdvanced},
        {.key = "environment.timeout_seconds", .label = "Timeout", .type = Number, .default_value = 60.0,
         .help = "Limit per call. A longer call ends its episode, which is not trained on.",
         .traits = kAdvanced | kAboveMin, .min = 0, .max = 1000000, .unit = "s"},
        {.key = "environment.max_result_characters", .label = "Max result length", .type = Integer,
         .default_value = 20000, .help = "A longer result is truncated.", .traits = kAdvanced, .min = 1,
         .unit = "characters"},

        {.key = "rewards[].name", .label = "Name", .type = String, .default_value = none,
         .help = "Names the reward in metrics and samples. Null uses the type or, among several of one type, the "
                 "function's name or a number.",
         .traits = kNullable},
        {.key = "rewards[].type", .label = "Type", .type = Choice, .default_value = none,
         .help = "A reward model, an adapter on the policy's base model, your function or server, an LLM judge, "
                 "a rule, or the environment's own reward.",
         .traits = kRequired},
        {.key = "rewards[].weight", .label = "Weight", .type = Number, .default_value = 1.0,
         .help = "Weight in the total reward. 0 only logs it."},
        {.key = "rewards[].url", .label = "URL", .type = String, .default_value = none,
         .help = "The server's URL. For a judge, the API base or its chat/completions.", .traits = kRequired},
        {.key = "rewards[].model", .label = "Reward model", .type = Model, .default_value = none,
         .help = "A sequence classifier: BERT, DistilBERT, RoBERTa, or a decoder with a score head. For a judge, "
                 "the model's name on the server.",
         .traits = kRequired},
        {.key = "rewards[].path", .label = "Reward adapter", .type = Model, .default_value = none,
         .help = "A PEFT LoRA adapter with a score head, for the policy's base model.", .traits = kRequired},
        {.key = "rewards[].revision", .label = "Revision", .type = String, .default_value = "main",
         .help = "The branch, tag or commit on the hub.", .traits = kAdvanced},
        {.key = "rewards[].label", .label = "Label", .type = String, .default_value = none,
         .help = "Name of the class to reward. Required if the model has several.", .traits = kNullable},
        {.key = "rewards[].output", .label = "Output", .type = Choice, .default_value = "logit",
         .help = "The label's logit, probability, or margin over the best other logit.",
         .choices = {"logit", "probability", "margin"}},
        {.key = "rewards[].chat", .label = "Use its chat template", .type = Boolean, .default_value = true,
         .help = "Format prompt+response with the reward model's chat template, if any.", .traits = kAdvanced},
        {.key = "rewards[].special_tokens", .label = "Add special tokens", .type = Boolean, .default_value = true,
         .help = "Add the tokenizer's BOS and EOS tokens to plain text. TRL's GRPO and RLOO add none.",
         .traits = kAdvanced},
        {.key = "rewards[].precision", .label = "Precision", .type = Choice, .default_value = "float32",
         .help = "bfloat16 is faster, but a reward then varies slightly with the rest of its batch.",
         .traits = kAdvanced, .choices = {"float32", "bfloat16"}},
        {.key = "rewards[].file", .label = "Python file", .type = File, .default_value = none,
         .help = "Defines the function. It can import modules next to it.", .traits = kRequired},
        {.key = "rewards[].function", .label = "Function", .type = String, .default_value = none,
         .help = "A TRL- or verl-style function. Null uses compute_score, or the file's only reward function.",
         .traits = kNullable},
        {.key = "rewards[].interpreter", .label = "Interpreter", .type = File, .default_value = "python3",
         .help = "A Python with the packages that the code needs.", .traits = kOrText},
        {.key = "rewards[].arguments", .label = "Arguments", .type = Object, .default_value = empty_object,
         .help = "Extra keyword arguments for the function, or extra request fields.", .traits = kAdvanced},
        {.key = "rewards[].workers", .label = "Workers", .type = Integer, .default_value = 2,
         .help = "Python processes per rank.", .traits = kAdvanced, .min = 1, .max = 256},
        {.key = "rewards[].protocol", .label = "Protocol", .type = Choice, .default_value = "auto",
         .help = "Auto uses vllm if the URL ends in /classify, otherwise openrlhf.",
         .choices = {"auto", "openrlhf", "vllm"}},
        {.key = "rewards[].template", .label = "Judge's prompt", .type = String, .default_value = none,
         .help = "A template using {prompt}, {response} and columns. It should ask for a score.",
         .traits = kRequired | kMultiline},
        {.key = "rewards[].score_pattern", .label = "Score pattern", .type = String, .default_value = none,
         .help = "A regular expression whose first group is the score; the last match counts. Null finds a "
                 "labelled, bracketed or lone number.",
         .traits = kNullable | kAdvanced},
        {.key = "rewards[].token_variable", .label = "Token variable", .type = String, .default_value = none,
         .help = "The environment variable with the bearer token. The token is never stored.", .traits = kNullable},
        {.key = "rewards[].concurrency", .label = "Concurrent requests", .type = Integer, .default_value = 8,
         .help = "Total over all ranks, at least one per rank.", .traits = kAdvanced, .min = 1, .max = 1024},
        {.key = "rewards[].batch", .label = "Samples per request", .type = Integer, .default_value = 8,
         .help = "Maximum samples in one request.", .traits = kAdvanced, .min = 1, .unit = "samples"},
        {.key = "rewards[].requests_per_minute", .label = "Rate limit", .type = Number, .default_value = none,
         .help = "Total over all ranks, retries included. Null sets no limit.",
         .traits = kNullable | kAdvanced | kAboveMin, .min = 0, .unit = "per minute"},
        {.key = "rewards[].retries", .label = "Retries", .type = Integer, .default_value = 4,
         .help = "Retries after a timeout, a lost connection, or status 408, 429 or 5xx. Delays double, or follow "
                 "Retry-After.",
         .traits = kAdvanced, .min = 0, .max = 20},
        {.key = "rewards[].timeout_seconds", .label = "Timeout", .type = Number, .default_value = 60.0,
         .help = "Limit per call or request.", .traits = kAdvanced | kAboveMin, .min = 0, .max = 1000000,
         .unit = "s"},
        {.key = "rewards[].answer_column", .label = "Answer column", .type = String, .default_value = none,
         .help = "Column with the correct answer; dots select nested fields. Null uses the first of "
                 "reward_model.ground_truth, ground_truth, answer, solution and label.",
         .traits = kNullable},
        {.key = "rewards[].reasoning", .label = "Reasoning", .type = Choice, .default_value = "optional",
         .help = "If required, a response without </think> scores 0. Unclosed reasoning always scores 0.",
         .traits = kAdvanced, .choices = {"optional", "required"}},
        {.key = "rewards[].tests_column", .label = "Tests column", .type = String, .default_value = none,
         .help = "Column with asserts, a test script, or inputs and outputs. Null finds a usual one, such as "
                 "test_list, test or input_output.",
         .traits = kNullable},
        {.key = "rewards[].credit", .label = "Credit", .type = Choice, .default_value = "all",
         .help = "1 if all tests pass and otherwise 0, or the fraction that pass.", .choices = {"all", "fraction"}},
        {.key = "rewards[].test_seconds", .label = "Time per test", .type = Number, .default_value = 5.0,
         .help = "A slower solution fails that test and the remaining ones.", .traits = kAdvanced | kAboveMin,
         .min = 0, .max = 1000000, .unit = "s"},
        {.key = "rewards[].memory_mb", .label = "Memory limit", .type = Integer, .default_value = 1024,
         .help = "The address space of a solution, including Python's own.", .traits = kAdvanced, .min = 64,
         .max = 1000000, .unit = "MiB"},
        {.key = "rewards[].pattern", .label = "Pattern", .type = String, .default_value = none,
         .help = "A Perl-compatible regular expression.", .traits = kRequired},
        {.key = "rewards[].measure", .label = "Measure", .type = Choice, .default_value = "match",
         .help = "1 or 0 for a match, the number of matches, or the fraction of characters matched.",
         .choices = {"match", "count", "share"}},
        {.key = "rewards[].unit", .label = "Unit", .type = Choice, .default_value = "characters",
         .help = "The unit of length.", .choices = {"characters", "words"}},
        {.key = "rewards[].target", .label = "Target", .type = Number, .default_value = none,
         .help = "The reward is minus the distance from this value. Null uses the length or output itself.",
         .traits = kNullable},
        {.key = "rewards[].input", .label = "Input", .type = String, .default_value = none,
         .help = "prompt+response, response, or a template using {prompt}, {response}, columns and passes. Null "
                 "uses prompt+response for a model or server, otherwise response.",
         .traits = kNullable | kMultiline, .choices = {"prompt+response", "response"}},
        {.key = "rewards[].when", .label = "Only when", .type = Object, .default_value = empty_object,
         .help = R"(Score only samples whose columns have these values, as in {"task": "math"}.)",
         .traits = kAdvanced},
        {.key = "rewards[].fallback", .label = "Score on failure", .type = Number, .default_value = none,
         .help = "Score for a sample that times out or gets none. Null drops the sample from training.",
         .traits = kNullable | kAdvanced},
        {.key = "rewards[].max_failures", .label = "Failures allowed", .type = Number, .default_value = 0.25,
         .help = "Stop the run if more than this fraction of a step's samples time out or get no score. Unless 0, "
                 "one prompt's samples may always fail.",
         .traits = kAdvanced, .min = 0, .max = 1},

        {.key = "algorithm.name", .label = "Algorithm", .type = Choice, .default_value = default_algorithm().name,
         .help = fmt::format("{} learn from rewards on generated responses, {} from examples, {} from preference "
                             "pairs.", joined_with_and(online), joined_with_and(from_examples),
                             joined_with_and(from_pairs)),
         .traits = kFixed},
        {.key = "algorithm.beta", .label = "Beta", .type = Number, .default_value = 0.1,
         .help = "Higher keeps the policy closer to the reference model.", .traits = kAboveMin, .min = 0},
        {.key = "algorithm.center_weight", .label = "Centring weight", .type = Number, .default_value = 0.0,
         .help = "Loss weight of the squared sum of a pair's rewards, which keeps rewards near 0.",
         .traits = kAdvanced, .min = 0, .only_for = algorithms_where(&Spec::trains_reward_model)},
        {.key = "algorithm.kl.coef", .label = "KL coefficient", .type = Number, .default_value = 0.2,
         .help = "Penalty per nat of KL from the reference model. With a KL target, the initial value.", .min = 0,
         .only_for = online},
        {.key = "algorithm.kl.target", .label = "KL target", .type = Number, .default_value = 6.0,
         .help = "The coefficient adapts to reach this KL per response. Null keeps it constant.",
         .traits = kNullable | kAboveMin, .min = 0, .unit = "nats", .only_for = online},
        {.key = "algorithm.kl.horizon", .label = "KL horizon", .type = Integer, .default_value = 10000,
         .help = "The coefficient changes by at most 20% over this many samples.", .traits = kAdvanced, .min = 1,
         .unit = "samples", .only_for = online},
        {.key = "algorithm.kl.weight_by_ratio", .label = "Weight KL by the ratio", .type = Boolean,
         .default_value = false,
         .help = "Multiplies each token's k3 estimate by its probability ratio, giving the true KL gradient. "
                 "TRL's use_bias_correction_kl.",
         .traits = kAdvanced, .only_for = algorithms_where(&Spec::kl_in_loss)},
        {.key = "algorithm.clip", .label = "Policy clip", .type = Number, .default_value = 0.2,
         .help = "Clip each token's probability ratio to 1 plus or minus this.", .traits = kAdvanced | kAboveMin,
         .min = 0, .only_for = online},
        {.key = "algorithm.clip_high", .label = "Upper clip", .type = Number, .default_value = none,
         .help = "Clip range above 1; DAPO uses 0.28. Null uses algorithm.clip.",
         .traits = kAdvanced | kNullable | kAboveMin, .min = 0, .only_for = online},
        {.key = "algorithm.dual_clip", .label = "Dual clip", .type = Number, .default_value = none,
         .help = "For a negative advantage, cap the token's loss at this multiple of its magnitude.",
         .traits = kAdvanced | kNullable | kAboveMin, .min = 1, .only_for = online},
        {.key = "algorithm.ratio", .label = "Ratio level", .type = Choice, .default_value = "token",
         .help = "Clip each token's ratio, or the geometric mean over a response (GSPO).", .traits = kAdvanced,
         .choices = {"token", "sequence"}},
        {.key = "algorithm.mean", .label = "Average the loss by", .type = Choice, .default_value = "token",
         .help = "Average over all tokens (DAPO), per response and then over responses (the GRPO paper), or "
                 "divide by samples × generation.max_new_tokens (Dr. GRPO).",
         .traits = kAdvanced, .choices = {"token", "sequence", "constant"}},
        {.key = "algorithm.divide_by_std", .label = "Divide by group std", .type = Boolean, .default_value = true,
         .help = "Divide advantages by their group's standard deviation. Dr. GRPO does not.", .traits = kAdvanced},
        {.key = "algorithm.resample", .label = "Resample tied groups", .type = Integer, .default_value = 0,
         .help = "Replace groups whose scores are all equal with new prompts, for up to this many extra rounds "
                 "per step (DAPO).",
         .traits = kAdvanced, .min = 0, .max = 100, .unit = "rounds", .only_for = with_groups},
        {.key = "algorithm.critic", .label = "Separate critic", .type = Group, .default_value = none,
         .help = "Estimate values with a separate model instead of a value head. It trains like the policy: in "
                 "full, top layers, or LoRA.",
         .traits = kNullable | kAdvanced | kFixed, .only_for = with_values},
        {.key = "algorithm.critic.model", .label = "Critic starts from", .type = Model, .default_value = none,
         .help = "A decoder with the policy's vocabulary. A reward model or reward adapter keeps its score head. "
                 "Null uses the policy's model.",
         .traits = kNullable | kAdvanced | kFixed},
        {.key = "algorithm.critic.lr", .label = "Critic's learning rate", .type = Number, .default_value = none,
         .help = "Peak learning rate. Null uses optimizer.lr.", .traits = kNullable | kAdvanced, .min = 0},
        {.key = "algorithm.value_clip", .label = "Value clip", .type = Number, .default_value = 0.2,
         .help = "Clip values to within this of their estimate at sampling time.", .traits = kAdvanced | kAboveMin,
         .min = 0, .only_for = with_values},
        {.key = "algorithm.value_weight", .label = "Value weight", .type = Number, .default_value = 0.1,
         .help = "Weight of the value loss in the total.", .traits = kAdvanced, .min = 0, .only_for = with_values},
        {.key = "algorithm.gamma", .label = "Discount", .type = Number, .default_value = 1.0,
         .help = "Gamma, per token.", .traits = kAdvanced, .min = 0, .max = 1, .only_for = with_values},
        {.key = "algorithm.lambda", .label = "GAE lambda", .type = Number, .default_value = 0.95,
         .help = "Lower relies more on value estimates.", .traits = kAdvanced, .min = 0, .max = 1,
         .only_for = with_values},
        {.key = "algorithm.score.scale", .label = "Scale scores", .type = Boolean, .default_value = false,
         .help = "Divide scores by their running standard deviation.", .traits = kAdvanced, .only_for = online},
        {.key = "algorithm.score.center", .label = "Centre scores", .type = Boolean, .default_value = false,
         .help = "Subtract the running mean from scores.", .traits = kAdvanced, .only_for = online},
        {.key = "algorithm.score.clip", .label = "Clip scores", .type = Number, .default_value = none,
         .help = "Clip scores to plus or minus this, after centring and scaling.",
         .traits = kAdvanced | kNullable | kAboveMin, .min = 0, .only_for = online},
        {.key = "algorithm.missing_end_penalty", .label = "Missing-EOS penalty", .type = Number,
         .default_value = 0.0,
         .help = "Subtracted from a truncated response's reward, before centring and scaling.",
         .traits = kAdvanced, .min = 0, .only_for = online},
        {.key = "algorithm.mask_truncated", .label = "Mask truncated responses", .type = Boolean,
         .default_value = false,
         .help = "Exclude truncated responses from the loss, but not from group statistics (DAPO).",
         .traits = kAdvanced, .only_for = online_without_values},
        {.key = "algorithm.length_penalty", .label = "Soft length penalty", .type = Group, .default_value = none,
         .help = "Lowers the score of responses near the length limit (DAPO).", .traits = kNullable | kAdvanced,
         .only_for = online},
        {.key = "algorithm.length_penalty.tokens", .label = "Penalty range", .type = Integer,
         .default_value = none, .help = "The penalty rises from 0 over this many tokens before the limit.",
         .traits = kRequired | kAdvanced, .min = 1, .unit = "tokens"},
        {.key = "algorithm.length_penalty.weight", .label = "Penalty at the limit", .type = Number,
         .default_value = 1.0, .help = "Penalty for a full-length response.", .traits = kAdvanced, .min = 0},

        {.key = "batch.prompts", .label = "Rows per step", .type = Integer, .default_value = 64,
         .help = "Total over all ranks.", .min = 1, .max = 1000000, .unit = "rows"},
        {.key = "batch.samples_per_prompt", .label = "Samples per prompt", .type = Integer, .default_value = 1,
         .help = "Responses sampled per prompt.", .min = 1, .max = 1024, .unit = "samples", .only_for = online},
        {.key = "batch.mini", .label = "Samples per update", .type = Integer, .default_value = "auto",
         .help = "Mini-batch size over all ranks; a pair counts as one. Auto uses the whole step (at most 16 for "
                 "ppo).",
         .traits = kAuto, .min = 1, .unit = "samples"},
        {.key = "batch.micro", .label = "Micro-batch size", .type = Integer, .default_value = "auto",
         .help = "Samples per forward pass on one rank. It affects memory, not results. Auto packs as many tokens "
                 "as fit.",
         .traits = kAuto | kAdvanced, .min = 1, .unit = "samples"},
        {.key = "batch.epochs", .label = "Epochs", .type = Integer, .default_value = 4,
         .help = "Times each step trains on its samples.", .min = 1, .only_for = online},

        {.key = "optimizer.lr", .label = "Learning rate", .type = Number, .default_value = 1.41e-5,
         .help = "AdamW's peak learning rate.", .min = 0},
        {.key = "optimizer.schedule", .label = "Schedule", .type = Choice, .default_value = "constant",
         .help = "After warm-up, the learning rate stays constant or decays towards 0.",
         .choices = {"constant", "linear", "cosine"}},
        {.key = "optimizer.warmup_steps", .label = "Warm-up", .type = Integer, .default_value = 0,
         .help = "Steps over which the learning rate rises to its peak.", .min = 0, .unit = "steps"},
        {.key = "optimizer.max_grad_norm", .label = "Gradient clip", .type = Number, .default_value = 1.0,
         .help = "Clip the gradient to this norm. Null turns it off.", .traits = kNullable | kAdvanced | kAboveMin,
         .min = 0},
        {.key = "optimizer.weight_decay", .label = "Weight decay", .type = Number, .default_value = 0.0,
         .help = "Decoupled weight decay, except for biases and norms.", .traits = kAdvanced, .min = 0},
        {.key = "optimizer.beta1", .label = "Beta 1", .type = Number, .default_value = 0.9,
         .help = "Decay of the gradient's running mean.", .traits = kAdvanced, .min = 0, .max = 0.999999},
        {.key = "optimizer.beta2", .label = "Beta 2", .type = Number, .default_value = 0.999,
         .help = "Decay of the squared gradient's running mean.", .traits = kAdvanced, .min = 0, .max = 0.999999},
        {.key = "optimizer.eps", .label = "Epsilon", .type = Number, .default_value = 1e-8,
         .help = "Added to AdamW's denominator.", .traits = kAdvanced | kAboveMin, .min = 0},

        {.key = "devices.type", .label = "Device", .type = Choice, .default_value = "auto",
         .help = "Auto uses CUDA if there is a GPU.", .choices = {"auto", "cpu", "cuda"}},
        {.key = "devices.ranks", .label = "Ranks", .type = Integer, .default_value = "auto",
         .help = "Training processes, one per GPU. Auto uses every GPU, or 2 on the CPU.", .traits = kAuto,
         .min = 1, .max = 256, .unit = "ranks"},
        {.key = "devices.ids", .label = "GPUs", .type = IntegerList, .default_value = none,
         .help = "Each rank's GPU, as an index into CUDA_VISIBLE_DEVICES.", .traits = kNullable | kAdvanced,
         .min = 0},
        {.key = "devices.threads", .label = "CPU threads", .type = Integer, .default_value = "auto",
         .help = "Total over all ranks, at least one per rank. Auto uses all available cores.",
         .traits = kAuto | kAdvanced, .min = 1, .max = 4096, .unit = "threads"},
        {.key = "devices.sharding", .label = "Sharding", .type = Choice, .default_value = "none",
         .help = "What to shard across ranks: nothing, optimizer state (ZeRO-1), or also gradients and all "
                 "models' weights (ZeRO-3). Results are the same.",
         .choices = {"none", "optimizer", "full"}},
        {.key = "devices.gather", .label = "Gather to generate", .type = Choice, .default_value = "auto",
         .help = "With full sharding, gather the whole policy once per rollout, or each layer per token (far "
                 "slower). Auto uses rollout if it fits.",
         .traits = kAdvanced, .choices = {"auto", "rollout", "layer"}},
        {.key = "devices.offload", .label = "Offload frozen models", .type = Boolean, .default_value = false,
         .help = "On CUDA, keep the reference and reward models in CPU memory while unused.", .traits = kAdvanced},

        {.key = "eval.every", .label = "Evaluate every", .type = Integer, .default_value = 10,
         .help = "Evaluation also runs before the first step and after the last. 0 means only then.", .min = 0,
         .unit = "steps"},
        {.key = "eval.samples_per_prompt", .label = "Samples per prompt", .type = Integer, .default_value = 1,
         .help = "Responses sampled per eval prompt.", .traits = kAdvanced, .min = 1, .max = 1024,
         .unit = "samples", .only_for = generating},
        {.key = "eval.pass_reward", .label = "Pass threshold", .type = Number, .default_value = 1.0,
         .help = "For pass@k, a sample passes if its weighted reward is at least this.", .traits = kAdvanced,
         .only_for = generating},
        {.key = "eval.generations", .label = "Prompts to generate for", .type = Integer, .default_value = 8,
         .help = "Each evaluation samples a response for this many of the first eval prompts.", .min = 0,
         .unit = "prompts", .only_for = offline_generating},
        {.key = "eval.sets", .label = "Extra eval sets", .type = Object, .default_value = empty_object,
         .help = R"(Named eval sets. Each has its data, and can override generation, rewards, samples_per_prompt, )"
                 R"(pass_reward, prompt_column, template and file settings such as format, as in )"
                 R"({"hard": {"data": "hard.jsonl"}}.)",
         .traits = kAdvanced},

        {.key = "checkpoint.every", .label = "Save every", .type = Integer, .default_value = 10,
         .help = "A run also saves when it finishes or is stopped. 0 means only then.", .min = 0, .unit = "steps"},
        {.key = "checkpoint.keep", .label = "Checkpoints to keep", .type = Integer, .default_value = none,
         .help = "Older checkpoints are deleted, unless pinned or best on eval data. Null keeps all.",
         .traits = kNullable | kAdvanced, .min = 1, .unit = "checkpoints"},
        {.key = "samples.token_share", .label = "Token stats fraction", .type = Number, .default_value = 1.0,
         .help = "Fraction of training samples that keep per-token stats, the bulk of samples.jsonl. Eval samples "
                 "always keep them.",
         .traits = kAdvanced, .min = 0, .max = 1},
        {.key = "health.stall_seconds", .label = "Warn of a stall after", .type = Number, .default_value = 30.0,
         .help = "Report a rank that makes no progress for this long.", .traits = kAdvanced | kAboveMin, .min = 0,
         .unit = "s"},
        {.key = "health.abort_seconds", .label = "Abort after", .type = Number, .default_value = 600.0,
         .help = "The run fails when a rank is stalled or silent for this long.", .traits = kAdvanced | kAboveMin,
         .min = 0, .max = 1000000, .unit = "s"},
        {.key = "health.restarts", .label = "Automatic restarts", .type = Integer, .default_value = 0,
         .help = "How many times to restart from the last checkpoint after a rank dies or hangs.",
         .traits = kAdvanced, .min = 0, .max = 1000, .unit = "restarts"},

        {.key = "alerts.patience", .label = "Steps in a row", .type = Integer, .default_value = 3,
         .help = "A symptom must last this long to raise an alert.", .min = 1, .max = 1000, .unit = "steps",
         .only_for = online},
        {.key = "alerts.kl_factor", .label = "KL over its target by", .type = Number, .default_value = 2.0,
         .help = "Alert if KL exceeds this multiple of algorithm.kl.target. Null turns it off.", .traits = kAlert,
         .min = 0, .unit = "times", .only_for = online},
        {.key = "alerts.kl_nats", .label = "KL limit with no target", .type = Number, .default_value = 10.0,
         .help = "With no KL target, alert if KL per response exceeds this. Null turns it off.", .traits = kAlert,
         .min = 0, .unit = "nats", .only_for = online},
        {.key = "alerts.kl_negative", .label = "KL below 0 by", .type = Number, .default_value = 1.0,
         .help = "Alert if KL per response is this far below 0. Null turns it off.", .traits = kAlert, .min = 0,
         .unit = "nats", .only_for = online},
        {.key = "alerts.first_ratio", .label = "First-ratio error", .type = Number, .default_value = "auto",
         .help = "Alert if policy/first_ratio_error exceeds this. Auto is 0.001 in float32, 0.5 in bfloat16. Null "
                 "turns it off.",
         .traits = kAlert | kAuto, .min = 0, .only_for = online},
        {.key = "alerts.no_spread", .label = "Tied groups", .type = Number, .default_value = 0.5,
         .help = "Alert above this fraction of groups with all-equal scores, not counting solved ones. Null turns "
                 "it off.",
         .traits = kAlert, .min = 0, .max = 1, .only_for = online},
        {.key = "alerts.cut_off", .label = "Truncated responses", .type = Number, .default_value = 0.25,
         .help = "Alert above this fraction of truncated responses, if responses should end. Null turns it off.",
         .traits = kAlert, .min = 0, .max = 1, .only_for = online},
        {.key = "alerts.length_drift", .label = "Length drift", .type = Number, .default_value = 3.0,
         .help = "Alert if mean length moves this far from its initial level. Null turns it off.",
         .traits = kAlert, .min = 0, .unit = "std devs", .only_for = online},
        {.key = "alerts.entropy_collapse", .label = "Entropy collapse", .type = Number, .default_value = 3.0,
         .help = "Alert if entropy falls this far from its initial level. Null turns it off.", .traits = kAlert,
         .min = 0, .unit = "std devs", .only_for = online},
        {.key = "alerts.repetition", .label = "Repetition", .type = Number, .default_value = 3.0,
         .help = "Alert if repetition rises this far from its initial level. Null turns it off.", .traits = kAlert,
         .min = 0, .unit = "std devs", .only_for = online},
        {.key = "alerts.dominant_reward", .label = "Dominant reward", .type = Number, .default_value = 0.9,
         .help = "Alert if one of several weighted rewards has this fraction of the variance. Null turns it off.",
         .traits = kAlert, .min = 0, .max = 1, .only_for = online},
        {.key = "alerts.reward_hacking", .label = "Reward hacking", .type = Number, .default_value = 3.0,
         .help = "Alert if training reward rises this much while an eval or zero-weight reward falls. Null turns "
                 "it off.",
         .traits = kAlert, .min = 0, .unit = "standard errors", .only_for = online},
    });
    // clang-format on
    return table;
}

}  // namespace reins
