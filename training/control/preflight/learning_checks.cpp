// Warns about valid settings that would likely make a run learn nothing, or the wrong thing.
#include <fmt/format.h>

#include <algorithm>

#include "control/preflight/inspection.h"
#include "formats/text/regex.h"
#include "schema/config/text_template.h"

namespace reins {
namespace {

void check_optimization(Inspection& inspection) {
    const Config& config = inspection.config;
    const auto& rewards = config.rewards;
    if (!rewards.empty() &&
        std::ranges::all_of(rewards, [](const RewardConfig& r) { return r.weight == 0; })) {
        inspection.report({"rewards", "Every reward has weight 0, so nothing is learned.",
                           "Set a nonzero weight for one.", kWarning});
    }
    const GenerationConfig& generation = config.generation;
    for (const auto& [key, is_on, off] : {std::tuple{"generation.top_k", generation.top_k > 0, 0},
                                          {"generation.top_p", generation.top_p < 1, 1},
                                          {"generation.min_new_tokens", generation.min_new_tokens > 0, 0}}) {
        if (!is_on || config.algorithm.kl.coef == 0 || config.algorithm.spec().is_offline()) continue;
        inspection.report(fixed_by(
            off,
            {key,
             "Samples then do not follow the policy, so the KL estimate is biased and can turn negative.",
             fmt::format("Set it to {} if the KL stays below 0.", off), kWarning}));
    }
    if (static_cast<float>(config.optimizer.eps) == 0) {
        inspection.report(fixed_by(
            1e-8, {"optimizer.eps", "It is 0 in float32, so a weight with no gradient would become NaN.",
                   "Raise it; 1e-8 is usual."}));
    }
    if (config.optimizer.lr > 1) {
        inspection.report({"optimizer.lr",
                           "Each update moves every weight by about this much, so the run will diverge.",
                           "Check the exponent's sign: 1e-5 is usual.", kWarning});
    }
    if (config.optimizer.warmup_steps > config.steps) {
        inspection.report({"optimizer.warmup_steps",
                           "The run ends before the learning rate reaches its peak.",
                           fmt::format("Set it below {}.", config.steps), kWarning});
    }
}

void check_algorithm(Inspection& inspection) {
    const Config& config = inspection.config;
    const AlgorithmConfig& algorithm = config.algorithm;
    const GenerationConfig& generation = config.generation;
    const auto warn = [&](const char* key, const char* message, const char* fix) {
        inspection.report({key, message, fix, kWarning});
    };
    if (algorithm.spec().compares_groups && (generation.top_k == 1 || generation.temperature < 0.1)) {
        warn(generation.top_k == 1 ? "generation.top_k" : "generation.temperature",
             "A prompt's responses will be alike, and the policy learns only from their differences.",
             "Sample more freely, and set this for evaluation alone in eval.sets.");
    }
    const bool can_end = !inspection.policy || !inspection.policy->info.eos_token_ids.empty() ||
                         inspection.policy->tokenizer.eos_token() || !generation.stop_tokens.empty() ||
                         !generation.stop_strings.empty();
    if (algorithm.mask_truncated && (!can_end || generation.min_new_tokens >= generation.max_new_tokens)) {
        warn("algorithm.mask_truncated", "No response can end before its limit, so all are masked.",
             "Turn it off, or let responses end: see generation.stop_tokens and generation.min_new_tokens.");
    }
    if (algorithm.clip_high && config.batch.epochs == 1 && config.batch.mini >= config.trained_samples()) {
        warn("algorithm.clip_high", "With one update per step, every ratio is 1 and nothing is clipped.",
             "Lower batch.mini or raise batch.epochs, or remove this.");
    }
    if (algorithm.critic && algorithm.value_weight == 0)
        warn("algorithm.value_weight", "With 0 the critic is never trained.",
             "Raise it, or remove algorithm.critic.");
}

void check_offload(Inspection& inspection) {
    if (!inspection.config.devices.offload || inspection.plan.config["devices"]["type"] != "cpu") return;
    inspection.report(fixed_by(
        false, {"devices.offload", "On the CPU the models are in host memory anyway, so this saves nothing.",
                "Set it to false.", kWarning}));
}

bool names_any(const std::string& source, const std::vector<std::string>& candidates) {
    const std::vector<std::string> names = TextTemplate(source).names();
    return std::ranges::find_first_of(names, candidates) != names.end();
}

// Finds rewards that the policy cannot influence, or whose timeout exceeds health.abort_seconds.
void check_reward_setup(Inspection& inspection) {
    const Config& config = inspection.config;
    const auto& second_pass = config.generation.second_pass;
    if (has_errors(inspection.plan.problems)) return;
    bool reads_second = config.generation.scores(1);
    for (const RewardConfig& reward : config.rewards) {
        const std::string judge = reward.fields.value("template", "{response}");
        reads_second = reads_second || reward.spec().runs_user_code() ||
                       names_any(reward.input + judge, {"second_response"});
        const std::vector<std::string> responses = {"response", "first_response", "second_response"};
        const bool is_template = !reward.sees_prompt && reward.input != "response";
        if (reward.weight != 0 &&
            (!names_any(judge, responses) || (is_template && !names_any(reward.input, responses)))) {
            inspection.report({reward.key + (names_any(judge, responses) ? ".input" : ".template"),
                               "It names no response, so the policy cannot change this reward.",
                               "Put {response} in it.", kWarning});
        }
        for (const auto& condition : reward.when.items()) {
            const std::string templates =
                config.data.prompt_template.value_or("") + (second_pass ? second_pass->prompt_template : "");
            if (!config.data.draw.contains(condition.key()) || names_any(templates, {condition.key()}))
                continue;
            inspection.report(
                {"data.template",
                 fmt::format("The reward {} depends on the drawn \"{}\", which the policy never sees.",
                             reward.name, condition.key()),
                 fmt::format("Put {{{}}} in this template.", condition.key()), kWarning});
        }
        if (reward.fields.value("timeout_seconds", 0.0) >= config.health.abort_seconds) {
            inspection.report({reward.key + ".timeout_seconds",
                               "A call that hangs would end the run as a stall before it times out.",
                               "Raise health.abort_seconds above it.", kWarning});
        }
    }
    if (second_pass && second_pass->trained[1] && !reads_second) {
        inspection.report({"generation.second_pass.train",
                           "The second pass is trained, but no reward reads it.",
                           "Score it too, or train only the first.", kWarning});
    }
}

// Finds braces that were likely meant as text but are substituted, or the reverse.
void check_braces(Inspection& inspection, const std::string& key, const std::string& source) {
    static const Regex in_latex(R"(\\[A-Za-z]{2,}\{[A-Za-z_]\w*\})");
    static const Regex unfilled(
        R"(\{\{(?:prompt|response)\}\}|\{[A-Za-z_]\w*(?:\[\w+\]|![rs]|:[<>^,.0-9]+[dfgs%]?)\})");
    for (const std::string_view found : in_latex.find_all(source)) {
        inspection.report({key, fmt::format("In {}, the braces are replaced by that column's value.", found),
                           "To keep them as text, double them.", kWarning});
    }
    for (const std::string_view found : unfilled.find_all(source)) {
        inspection.report({key, fmt::format("{} is not filled in, and stays as text.", found),
                           "To insert a value, put its name in single braces, as in {prompt} or {list.0}.",
                           kWarning});
    }
}

}  // namespace

void check_templates(Inspection& inspection) {
    const Config& config = inspection.config;
    check_braces(inspection, "data.template", config.data.prompt_template.value_or(""));
    if (const auto& pass = config.generation.second_pass)
        check_braces(inspection, "generation.second_pass.template", pass->prompt_template);
    for (const RewardConfig& reward : config.rewards) {
        check_braces(inspection, reward.key + ".input", reward.input);
        check_braces(inspection, reward.key + ".template", reward.fields.value("template", ""));
    }
    for (const auto& drawn : config.data.draw.items()) {
        if (config.data.chat.system.value_or("").find("{" + drawn.key() + "}") == std::string::npos) continue;
        inspection.report({"data.chat.system",
                           "The system prompt is not a template, so its braces stay as text.",
                           "Put the drawn column in data.template.", kWarning});
    }
}

void check_learning(Inspection& inspection) {
    check_optimization(inspection);
    check_algorithm(inspection);
    check_offload(inspection);
    check_templates(inspection);
    check_reward_setup(inspection);
}

}  // namespace reins
