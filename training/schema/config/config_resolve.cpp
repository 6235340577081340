#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "schema/config/config.h"
#include "schema/config/config_file.h"
#include "schema/config/environment_settings.h"
#include "schema/config/eval_sets.h"
#include "schema/config/fix.h"
#include "schema/config/reward_names.h"
#include "schema/config/text_template.h"
#include "schema/config/unknown_keys.h"
#include "schema/settings/settings.h"

namespace reins {
namespace {

Json as_integers(const Json& value) {
    if (value.is_number()) return value.get<int64_t>();
    Json copy = value;
    if (copy.is_array()) std::transform(copy.begin(), copy.end(), copy.begin(), as_integers);
    return copy;
}

// The algorithm that implements `name` through its settings, or null.
const AlgorithmSpec* algorithm_with_variant(const Json& name) {
    for (const AlgorithmSpec& spec : algorithm_specs()) {
        if (name.is_string() && std::ranges::count(spec.variants, name.get<std::string>()) > 0) return &spec;
    }
    return nullptr;
}

Json checked_value(const Setting& setting, const std::string& key, const Json* given,
                   std::vector<Problem>& problems, const std::string& algorithm = "") {
    if (setting.is(kRequired) && (given == nullptr || given->is_null())) {
        problems.push_back({key, "This setting is missing, and has no default.",
                            fmt::format("Set it to {}.", setting.expectation())});
    } else if (given != nullptr && setting.accepts(*given)) {
        if (setting.type == SettingType::Group && given->is_object()) return Json::object();
        const bool is_integer =
            setting.type == SettingType::Integer || setting.type == SettingType::IntegerList;
        return is_integer ? as_integers(*given) : *given;
    } else if (given != nullptr) {
        const std::string closest =
            given->is_string() ? nearest(given->get<std::string>(), setting.choices) : "";
        const AlgorithmSpec* variant_of = key == "algorithm.name" ? algorithm_with_variant(*given) : nullptr;
        const bool is_variant = variant_of != nullptr;
        const bool lost_its_quotes = setting.type == SettingType::String && given->is_object();
        const bool needs_quotes =
            setting.type == SettingType::String && (given->is_number() || given->is_boolean());
        Problem problem{
            key, fmt::format("{} is not allowed here.", format_value(*given)),
            needs_quotes      ? fmt::format("Put it in quotes: \"{}\".", format_value(*given))
            : lost_its_quotes ? "In YAML, quote a string that starts with a brace."
            : is_variant ? fmt::format("That is {} with options, which docs/reference/algorithms.md lists.",
                                       variant_of->name)
            : !closest.empty() ? fmt::format("Did you mean {}?", closest)
                               : setting.fix_for(*given)};
        const Json corrected = needs_quotes                      ? Json(format_value(*given))
                               : !closest.empty() && !is_variant ? Json(closest)
                                                                 : Json();
        problems.push_back(!corrected.is_null() && setting.accepts(corrected) ? fixed_by(corrected, problem)
                                                                              : problem);
    }
    return setting.default_for(algorithm);
}

void check_template(const std::string& key, const Json& text, const char* fix,
                    std::vector<Problem>& problems) {
    if (!text.is_string()) return;
    try {
        if (with_setting_key(key, [&] { return TextTemplate(text.get<std::string>()); }).names().empty()) {
            problems.push_back(
                {key,
                 fmt::format("{} has no placeholder in braces, so it is the same for every sample.",
                             format_value(text)),
                 fix});
        }
    } catch (const InputError& error) {
        problems.push_back(error.problems().front());
    }
}

Json resolve_reward(const Json& given, const std::string& prefix, const std::string& algorithm,
                    std::vector<Problem>& problems) {
    find_unknown_keys(given, prefix, algorithm, problems);
    const Json* typed = find_value(given, "type");
    const bool known = typed != nullptr && find_setting("rewards[].type")->accepts(*typed);
    const std::string type = known ? typed->get<std::string>() : "";
    Json reward = Json::object();
    for (const Setting& setting : settings()) {
        if (!setting.key.starts_with(kRewardPrefix)) continue;
        const std::string field = setting.key.substr(kRewardPrefix.size());
        if (setting.applies_to(type)) {
            reward[field] = checked_value(setting, prefix + field, find_value(given, field), problems);
        } else if (known && given.contains(field)) {
            problems.push_back({prefix + field, fmt::format("A {} reward does not use this setting.", type),
                                fmt::format("Remove it, or set the type to {}.", setting.only_for.front())});
        }
    }
    if (reward["input"].is_null())
        reward["input"] = reward_spec(type).reads_prompt ? "prompt+response" : "response";
    const auto input = reward["input"].get<std::string>();
    if (const auto& keywords = find_setting("rewards[].input")->choices;
        std::ranges::find(keywords, input) == keywords.end()) {
        check_template(prefix + "input", reward["input"],
                       "Use prompt+response, response, or a template such as {question} {response}.",
                       problems);
    }
    if (reward.contains("template"))
        check_template(prefix + "template", reward["template"], "Put {response} in it.", problems);
    return reward;
}

Json resolve_rewards(const Json* given, const std::string& algorithm, std::vector<Problem>& problems) {
    Json rewards = Json::array();
    const auto is_object = [](const Json& item) { return item.is_object(); };
    if (given == nullptr || !given->is_array() || given->empty() ||
        !std::all_of(given->begin(), given->end(), is_object)) {
        problems.push_back({"rewards", "The run needs a list of at least one reward.",
                            R"(Add one, as in [{"type": "regex", "pattern": "good"}].)"});
        return rewards;
    }
    for (const Json& item : *given)
        rewards.push_back(
            resolve_reward(item, fmt::format("rewards[{}].", rewards.size()), algorithm, problems));
    name_rewards(rewards, problems);
    return rewards;
}

void check_batch(Json& document, int64_t trained_passes, std::vector<Problem>& problems) {
    Json& batch = document["batch"];
    const AlgorithmSpec& algorithm = algorithm_spec(document["algorithm"]["name"].get<std::string>());
    const auto prompts = batch["prompts"].get<int64_t>();
    const auto per_prompt = batch["samples_per_prompt"].get<int64_t>() * trained_passes;
    if (batch["mini"] == "auto") {
        const std::optional<int64_t> limit = algorithm.max_auto_mini_batch;
        batch["mini"] = std::min(prompts * per_prompt, limit.value_or(prompts * per_prompt));
    }
    if (algorithm.compares_groups && batch["samples_per_prompt"] == 1) {
        problems.push_back(fixed_by(
            find_setting("batch.samples_per_prompt")->default_for(algorithm.name),
            {"batch.samples_per_prompt",
             fmt::format(
                 "{} compares a prompt's responses with each other, so it cannot learn from a single one.",
                 algorithm.name),
             "Set it to 2 or more."}));
    }
    if (const auto mini = batch["mini"].get<int64_t>(); mini > prompts * per_prompt) {
        problems.push_back(fixed_by(
            prompts * per_prompt,
            {"batch.mini",
             fmt::format("An update needs {} samples, but a step has only {} ({} prompts × {} per prompt).",
                         mini, prompts * per_prompt, prompts, per_prompt),
             fmt::format("Set batch.mini to {} or less, or raise batch.prompts to {}.", prompts * per_prompt,
                         (mini + per_prompt - 1) / per_prompt)}));
    }
}

void check_orderings(const Json& document, std::vector<Problem>& problems) {
    for (const auto& [lower, upper] :
         {std::pair{"generation.min_new_tokens", "generation.max_new_tokens"},
          {"generation.random_limit_from", "generation.max_new_tokens"},
          {"generation.min_new_tokens", "generation.random_limit_from"},
          {"generation.min_new_tokens", "generation.second_pass.max_new_tokens"},
          {"algorithm.length_penalty.tokens", "generation.max_new_tokens"},
          {"algorithm.length_penalty.tokens", "generation.random_limit_from"},
          {"algorithm.length_penalty.tokens", "generation.second_pass.max_new_tokens"},
          {"data.first_tokens.min", "data.first_tokens.max"},
          {"data.first_tokens.max", "data.max_prompt_tokens"}}) {
        if (find_value(document, lower) == nullptr || find_value(document, upper) == nullptr) continue;
        const Json& low = *find_value(document, lower);
        const Json& high = *find_value(document, upper);
        if (low.is_number() && high.is_number() && low > high) {
            problems.push_back(fixed_by(
                high,
                {lower,
                 fmt::format("{} is above {}, which is {}.", format_value(low), upper, format_value(high)),
                 fmt::format("Lower it to {}, or raise {}.", format_value(high), upper)}));
        }
    }
}

void check_adapter_settings(const Json& policy, std::vector<Problem>& problems) {
    const bool has_lora = !policy["lora"].is_null();
    const bool has_adapter = !policy["adapter"].is_null();
    if (has_lora && has_adapter) {
        problems.push_back(fixed_by(
            nullptr,
            {"policy.lora", "The adapter in policy.adapter already defines the LoRA rank and layers.",
             "Set policy.lora to null, or remove policy.adapter."}));
    }
    if ((has_lora || has_adapter) && !policy["trainable_layers"].is_null()) {
        problems.push_back(
            fixed_by(nullptr, {"policy.trainable_layers",
                               "With an adapter the model's own layers are frozen.", "Set it to null."}));
    }
    if (has_lora && policy["lora"]["targets"].empty()) {
        problems.push_back(fixed_by("all-linear", {"policy.lora.targets", "The list is empty.",
                                                   "List some layers, or use all-linear."}));
    }
}

void check_prompt_settings(const Json& document, std::vector<Problem>& problems) {
    check_template("data.template", document["data"]["template"], "Put {prompt} in it.", problems);
    for (const auto& [column, values] : document["data"]["draw"].items()) {
        const bool is_list = values.is_array() && !values.empty() &&
                             std::all_of(values.begin(), values.end(), [](const Json& value) {
                                 return value.is_primitive() && !value.is_null();
                             });
        if (is_list && column != "prompt" && column != "response") continue;
        problems.push_back(
            {"data.draw", fmt::format("\"{}\" cannot be drawn from {}.", column, format_value(values)),
             "Use a list of quoted strings or numbers, and a name other than prompt or response."});
    }
    // As strings, all of these are truthy in Jinja, even "False".
    for (const auto& [name, value] : document["data"]["chat"]["arguments"].items()) {
        static const std::set<Json> spellings = {"True", "False", "None", "true", "false", "yes", "no"};
        if (!spellings.contains(value)) continue;
        problems.push_back(
            {"data.chat.arguments",
             fmt::format("{} is the string {}, which a template treats as true.", name, format_value(value)),
             "Write true, false or null, in lower case and with no quotes."});
    }
    // A follow-up keeps the first exchange, so its template may be a fixed question.
    if (const Json& pass = document["generation"]["second_pass"];
        !pass.is_null() && pass["follow_up"] == false) {
        check_template("generation.second_pass.template", pass["template"],
                       "Put {prompt} and {response} in it.", problems);
    }
}

void check_combinations(Json& document, std::vector<Problem>& problems) {
    const Json* trained = find_value(document, "generation.second_pass.train");
    const int64_t trained_passes = trained != nullptr && *trained == "both" ? 2 : 1;
    check_batch(document, trained_passes, problems);
    check_adapter_settings(document["policy"], problems);
    check_prompt_settings(document, problems);
    check_orderings(document, problems);
    check_environment_settings(document, problems);
    const Json& first_tokens = document["data"]["first_tokens"];
    if (first_tokens["max"].is_null() && first_tokens["min"] != 1) {
        problems.push_back({"data.first_tokens.min", "This only applies when data.first_tokens.max is set.",
                            "Set data.first_tokens.max too."});
    }
    if (document["data"]["holdout"] > 0 && !document["data"]["eval"].is_null()) {
        problems.push_back(fixed_by(
            0, {"data.holdout", "data.eval already provides the eval rows.", "Remove one of the two."}));
    }
    const Json& kl = document["algorithm"]["kl"];
    const int64_t samples = document["batch"]["prompts"].get<int64_t>() *
                            document["batch"]["samples_per_prompt"].get<int64_t>() * trained_passes;
    if (algorithm_spec(document["algorithm"]["name"].get<std::string>()).is_online() &&
        !kl["target"].is_null() && kl["horizon"].get<int64_t>() * 5 <= samples) {
        problems.push_back(fixed_by(
            samples, {"algorithm.kl.horizon",
                      fmt::format("A step of {} samples could take the KL coefficient below 0.", samples),
                      fmt::format("Raise it to {} or more.", samples)}));
    }
}

// Only a warning, so that one file can serve several algorithms.
void report_unused(const std::string& key, const std::string& algorithm, std::vector<Problem>& problems) {
    problems.push_back({key, fmt::format("{} does not use this setting, so it is ignored.", algorithm),
                        key == "algorithm.beta" && algorithm_spec(algorithm).is_online()
                            ? "The KL coefficient is algorithm.kl.coef."
                            : "Remove it.",
                        Problem::Level::Warning});
}

// Also erases the sections that become empty.
void erase_setting(Json& section, const std::string& key) {
    const size_t dot = key.find('.');
    const std::string name = key.substr(0, dot);
    if (dot != std::string::npos) erase_setting(section[name], key.substr(dot + 1));
    if (dot == std::string::npos || section[name].empty()) section.erase(name);
}

Json resolve_run_rewards(const Json& document, const std::string& algorithm, std::vector<Problem>& problems) {
    const Json* given = find_value(document, "rewards");
    const bool has_none = given == nullptr || given->empty();
    if (algorithm_spec(algorithm).is_online()) {
        return has_none && environment_may_give_reward(document)
                   ? Json::array()
                   : resolve_rewards(given, algorithm, problems);
    }
    if (!has_none) report_unused("rewards", algorithm, problems);
    return Json::array();
}

}  // namespace

ResolvedConfig resolve_config(const Json& document) {
    ResolvedConfig result{Json::object(), {}};
    const Setting& algorithm_setting = *find_setting("algorithm.name");
    const Json* named = find_value(document, algorithm_setting.key);
    const bool is_known = named == nullptr || algorithm_setting.accepts(*named);
    const auto algorithm =
        (named != nullptr && is_known ? *named : algorithm_setting.default_value).get<std::string>();
    const Json* version = find_value(document, "version");
    if (version != nullptr && version->is_number() && *version > kConfigVersion) {
        result.problems.push_back(
            {"version",
             fmt::format("This configuration has format {}, and this Reins reads up to {}.",
                         format_value(*version), kConfigVersion),
             "Upgrade Reins."});
    } else {
        // Skipped for a newer format, whose unknown keys would bury the version error.
        find_unknown_keys(document, "", algorithm, result.problems);
    }
    // Settings that do not apply hold their defaults until the checks are done.
    std::vector<std::string> unused;
    for (const Setting& setting : settings()) {
        if (const Setting* group = setting.group();
            group != nullptr && find_value(result.document, group->key)->is_null())
            continue;
        if (setting.key.starts_with(kRewardPrefix)) {
            if (!result.document.contains("rewards"))
                result.document["rewards"] = resolve_run_rewards(document, algorithm, result.problems);
            continue;
        }
        const Json* given = find_value(document, setting.key);
        if (!setting.applies_to(algorithm)) {
            // TRL calls the KL coefficient beta, so even DPO's default is a mistake here.
            const bool is_beta = setting.key == "algorithm.beta" && algorithm_spec(algorithm).is_online();
            if (is_known && given != nullptr && (*given != setting.default_value || is_beta))
                report_unused(setting.key, algorithm, result.problems);
            unused.push_back(setting.key);
            given = nullptr;
        }
        if (setting.key == "data.train" && (given == nullptr || given->is_null()) &&
            algorithm_spec(algorithm).is_online() && environment_may_give_prompts(document)) {
            set_value(result.document, setting.key, nullptr);
            continue;
        }
        set_value(result.document, setting.key,
                  checked_value(setting, setting.key, given, result.problems, algorithm));
    }
    if (result.document["version"] < kConfigVersion) result.document["version"] = kConfigVersion;
    check_combinations(result.document, result.problems);
    for (const std::string& key : unused) erase_setting(result.document, key);
    result.document["eval"]["sets"] = resolve_eval_sets(result.document, result.problems);
    return result;
}

}  // namespace reins
