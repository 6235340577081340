// A resolved configuration as typed values. The settings table documents each setting.
// An enum for a Choice setting lists its values in the order of the setting's `choices`.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/files/files.h"
#include "base/json/json.h"
#include "schema/specs/algorithm_spec.h"
#include "schema/specs/reward_spec.h"

namespace reins {

struct LoraConfig {
    int rank = 0;
    double alpha = 0;
    std::optional<std::vector<std::string>> targets;  // empty for all linear layers
    std::vector<std::string> modules_to_save;
    bool ensure_weight_tying = false;
};

struct PolicyConfig {
    std::string model;
    std::string revision;
    std::string precision;
    std::optional<int> trainable_layers;
    std::optional<LoraConfig> lora;
    std::optional<std::string> adapter;
    std::optional<std::string> reference;
    bool nf4 = false;
    bool gradient_checkpointing = false;

    bool trains_adapter() const { return lora || adapter; }
};

// When a plain-text prompt is wrapped in the chat template, as a user message.
enum class WrapText { Never, ForChatModel, Always };

struct ChatConfig {
    WrapText wrap = WrapText::ForChatModel;
    std::optional<std::string> system;
    Json arguments = Json::object();
    std::optional<std::string> custom_template;  // Jinja text once preflight has read its file
};

// How to read a data file, where that cannot be detected.
struct DataFileConfig {
    std::string format = "auto";
    std::string encoding = "auto";
    std::optional<std::string> delimiter;
    std::optional<int> header;  // the line number, or 0 for no header; empty for auto
    std::string quotes = "auto";
};

// The value of data.train or data.eval: files, patterns, folders and hub datasets, read in order.
struct DataSource {
    std::vector<std::string> parts;
    bool is_eval = false;  // decides the default split
    // In place of `parts`: this many chats of one empty user message, which an environment's reset() fills.
    int blank_rows = 0;

    bool empty() const { return parts.empty() && blank_rows == 0; }
    // In the form that --set accepts: the only part, or the list as JSON.
    std::string name() const {
        if (blank_rows > 0) return "the environment";
        return parts.size() == 1 ? parts.front() : Json(parts).dump();
    }
};

enum class LearnedTokens { Auto, Completion, Assistant, All };

struct DataConfig {
    DataSource train;
    std::optional<DataSource> eval;
    std::vector<int64_t> exclude_rows;  // of `train`, ascending and distinct
    std::optional<std::string> prompt_column;
    std::vector<std::string> extra_columns;
    DataFileConfig file;
    int max_prompt_tokens = 0;
    int first_tokens_min = 1;
    std::optional<int> first_tokens_max;
    bool shuffle = true;
    bool truncate_long = false;
    bool skip_long = false;  // the user chose to drop overlong rows, however many
    double max_left_out = 1;
    Json draw = Json::object();  // a list of values for each column
    std::optional<std::string> prompt_template;
    ChatConfig chat;
    bool prompts_are_optional = false;  // an environment's reset() may give them
    // For offline algorithms only.
    double holdout = 0;
    int max_tokens = 0;
    LearnedTokens learn = LearnedTokens::Auto;
};

struct SecondPassConfig {
    std::string prompt_template;
    bool follow_up = false;
    std::optional<int> max_new_tokens;
    // Indexed by pass.
    std::array<bool, 2> scored{};
    std::array<bool, 2> trained{};
};

struct GenerationConfig {
    int max_new_tokens = 0;
    std::optional<int> random_limit_from;
    int min_new_tokens = 0;
    double temperature = 1;
    double top_p = 1;
    int top_k = 0;
    std::vector<std::string> stop_tokens;
    std::vector<std::string> stop_strings;
    std::optional<SecondPassConfig> second_pass;
    std::optional<int> cache_tokens;  // empty for auto

    int passes() const { return second_pass ? 2 : 1; }
    bool scores(int pass) const { return !second_pass || second_pass->scored.at(pass); }
    bool trains(int pass) const { return !second_pass || second_pass->trained.at(pass); }
    // The pass whose scores are the reward of `pass`.
    int rewarding_pass(int pass) const { return scores(pass) ? pass : 1 - pass; }
    int max_response_tokens(int pass) const {
        return pass > 0 && second_pass ? second_pass->max_new_tokens.value_or(max_new_tokens)
                                       : max_new_tokens;
    }
};

struct EnvironmentConfig {
    std::optional<std::string> file;
    std::vector<std::string> tools;      // names of functions in `file`
    std::optional<std::string> factory;  // the name of a class, a callable, or a dict of them
    std::optional<std::string> agent;    // the name of an OpenRLHF agent's class
    bool python_tool = false;            // adds the built-in tool that runs Python in the sandbox
    std::string python;                  // the interpreter
    std::optional<int> max_turns;        // of the policy; empty for no limit
    double timeout_seconds = 0;          // of one call
    int max_result_characters = 0;

    // Whether the chat template must show tools. An agent answers in plain text.
    // Whether each episode has an object of its own, which makes its prompt and lives on the rank that plays
    // it.
    bool has_instances() const { return factory || agent; }
    bool has_tools() const { return !agent; }
};

struct RewardConfig {
    std::string key;  // "rewards[0]", for messages
    std::string name;
    std::string type;
    double weight = 1;
    std::string input;         // "prompt+response", "response" or a template
    bool sees_prompt = false;  // the input is "prompt+response"
    Json when = Json::object();
    std::optional<double> target;
    std::optional<double> fallback;
    double max_failures = 0;
    Json fields;  // all of the reward's settings; each reward type reads its own

    const RewardSpec& spec() const { return reward_spec(type); }
};

struct KlConfig {
    double coef = 0;
    std::optional<double> target;
    int horizon = 1;
    bool weighted = false;
};

struct ScoreConfig {
    bool scale = false;
    bool center = false;
    std::optional<double> clip;
};

struct CriticConfig {
    std::optional<std::string> model;
    std::optional<double> lr;
};

struct LengthPenalty {
    int tokens = 0;
    double weight = 0;
};

enum class LossMean { Token, Sequence, Constant };

struct AlgorithmConfig {
    std::string name;
    KlConfig kl;
    double clip = 0;
    std::optional<double> dual_clip;
    double value_clip = 0;
    double value_weight = 0;
    double gamma = 1;
    double lambda = 1;
    ScoreConfig score;
    double missing_end_penalty = 0;
    std::optional<double> clip_high;
    bool sequence_ratio = false;
    LossMean mean = LossMean::Token;
    bool divide_by_std = true;
    int resample = 0;
    bool mask_truncated = false;
    std::optional<LengthPenalty> length_penalty;
    std::optional<CriticConfig> critic;
    double beta = 0;
    double center_weight = 0;

    const AlgorithmSpec& spec() const { return algorithm_spec(name); }
};

struct BatchConfig {
    int prompts = 0;
    int samples_per_prompt = 1;
    int mini = 0;
    std::optional<int> micro;  // empty for auto
    int epochs = 1;
};

enum class LrSchedule { Constant, Linear, Cosine };

struct OptimizerConfig {
    double lr = 0;
    LrSchedule schedule = LrSchedule::Constant;
    int warmup_steps = 0;
    std::optional<double> max_grad_norm;
    double weight_decay = 0;
    double beta1 = 0;
    double beta2 = 0;
    double eps = 0;
};

enum class Sharding { None, Optimizer, Full };

struct DevicesConfig {
    std::string type;
    std::optional<int> ranks;  // empty for auto, until preflight resolves it
    std::optional<std::vector<int>> ids;
    std::optional<int> threads;  // empty for auto
    Sharding sharding = Sharding::None;
    bool gathers_by_layer = false;  // during generation
    bool offload = false;
};

struct HealthConfig {
    double stall_seconds = 0;
    double abort_seconds = 0;
    int restarts = 0;
};

struct Config {
    std::string name;
    uint64_t seed = 0;
    int steps = 0;
    PolicyConfig policy;
    DataConfig data;
    GenerationConfig generation;
    std::optional<EnvironmentConfig> environment;
    std::vector<RewardConfig> rewards;
    AlgorithmConfig algorithm;
    BatchConfig batch;
    OptimizerConfig optimizer;
    DevicesConfig devices;
    int eval_every = 0;
    int eval_samples_per_prompt = 1;
    int checkpoint_every = 0;
    std::optional<int> checkpoint_keep;  // empty keeps all
    double token_share = 1;              // the fraction of training samples that keep per-token stats
    HealthConfig health;
    double eval_pass_reward = 1;
    int eval_generations = 0;
    // One per entry of eval.sets: the run's configuration with that set's overrides applied. `name` is the
    // set's name, and data.eval is its data. A set with rewards holds prompts; a set without holds the
    // offline algorithm's examples. A reward inherited from the run keeps its key.
    std::vector<Config> eval_sets;

    bool evaluates() const { return data.eval || data.holdout > 0 || !eval_sets.empty(); }

    // Samples trained on per step. With a second pass, each trained pass counts.
    int trained_samples() const {
        int passes = 0;
        for (int pass = 0; pass < generation.passes(); ++pass) passes += generation.trains(pass) ? 1 : 0;
        return batch.prompts * batch.samples_per_prompt * passes;
    }
};

// Takes the document from resolve_config(). A missing required setting reads as empty. A setting that does
// not apply to the algorithm, or is newer than a stored configuration, reads as its default.
Config typed_config(const Json& resolved);

}  // namespace reins
