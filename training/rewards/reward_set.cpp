#include "rewards/reward_set.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/problem.h"
#include "base/text/utf8.h"
#include "rewards/kinds.h"
#include "schema/config/text_template.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

// Names the reward in the heartbeat while this object lives.
struct RewardScope {
    explicit RewardScope(const std::string& name) { heartbeat::enter_reward(name); }
    RewardScope(const RewardScope&) = delete;
    RewardScope& operator=(const RewardScope&) = delete;
    ~RewardScope() { heartbeat::enter_reward(""); }
};

// Truncates long values, since every sample's record includes its fields.
Json truncate_field(const Json& value) {
    constexpr size_t max_bytes = size_t{64} << 10;
    if (!value.is_string() && !value.is_structured()) return value;
    const std::string text = value.is_string() ? value.get<std::string>() : to_line(value);
    return text.size() <= max_bytes ? value : Json(repair_utf8(text.substr(0, max_bytes)) + " [truncated]");
}

void add_reward_fields(const std::string& reward, const Score& score, Scores& to) {
    for (const Json* part : {&score.fields, &score.metrics}) {
        for (const auto& [field, value] : part->items()) {
            const std::string name = fmt::format("{}/{}", reward, field);
            if (part == &score.fields) to.columns[name] = truncate_field(value);
            if (value.is_boolean()) to.metrics[name] = value == true ? 1 : 0;
            if (value.is_number()) to.metrics[name] = value.get<double>();
        }
    }
}

}  // namespace

Scores combine_scores(const std::vector<RewardConfig>& rewards, const std::vector<Score>& scores,
                      const Json& columns) {
    bool has_weights = false;
    bool has_weighted_score = false;
    for (size_t r = 0; r < rewards.size(); ++r) {
        has_weights = has_weights || rewards[r].weight != 0;
        has_weighted_score = has_weighted_score || (rewards[r].weight != 0 && scores[r].applies);
    }
    Scores all{.total = 0};
    bool counts = !has_weights;
    for (size_t r = 0; r < rewards.size(); ++r) {
        const RewardConfig& reward = rewards[r];
        const Score& score = scores[r];
        const bool is_expected =
            score.applies || (!has_weighted_score && reward.weight != 0 && reward_applies(reward, columns));
        double value = reward.target ? -std::abs(score.value - *reward.target) : score.value;
        std::string failure;
        if (is_expected && !std::isfinite(value)) {
            failure = !score.failure.empty() ? score.failure
                      : score.applies        ? "its score is not a finite number"
                                             : kOnlyNoneReturned;
            value = reward.fallback.value_or(NAN);
            all.columns[reward.name + "/failure"] = failure;
        }
        // A reward with weight 0 must not turn the sum into NaN through 0 × NaN.
        if (is_expected && reward.weight != 0) {
            all.total += reward.weight * value;
            counts = true;
        }
        all.each.push_back(value);
        all.failures.push_back(std::move(failure));
        all.texts_cut += score.truncated ? 1 : 0;
        add_reward_fields(reward.name, score, all);
    }
    if (!counts || !std::isfinite(all.total)) all.total = NAN;
    return all;
}

bool reward_applies(const RewardConfig& reward, const Json& columns) {
    for (const auto& [name, accepted] : reward.when.items()) {
        const Json* value = find_column(columns, name);
        if (value == nullptr) return false;
        if (*value != accepted &&
            !(accepted.is_array() && std::find(accepted.begin(), accepted.end(), *value) != accepted.end()))
            return false;
    }
    return true;
}

RewardSet::RewardSet(std::vector<RewardConfig> configs, const MakeModelReward& make_model_reward,
                     const RewardContext& context)
    : configs_(std::move(configs)) {
    for (const RewardConfig& config : configs_) {
        const RewardScope scope(config.name);
        std::unique_ptr<Reward> reward =
            with_setting_key(config.key, [&] { return make_reward(config, context); });
        rewards_.push_back(reward ? std::move(reward) : make_model_reward(config));
    }
}

void RewardSet::set_weight(size_t reward, double weight) {
    configs_.at(reward).weight = weight;
}

std::vector<Score> RewardSet::scores_of(size_t reward, std::span<const RewardInput> inputs) {
    const RewardConfig& config = configs_[reward];
    std::vector<size_t> indices;
    std::vector<RewardInput> chosen;
    for (size_t i = 0; i < inputs.size(); ++i) {
        if (inputs[i].has_failed || !reward_applies(config, inputs[i].columns)) continue;
        indices.push_back(i);
        chosen.push_back(inputs[i]);
    }
    std::vector<Score> all(inputs.size(), Score::not_applicable());
    if (chosen.empty()) return all;
    // Device and collective errors are not caught: they are not caused by the reward, and no checkpoint can
    // be saved after them.
    const auto broken = [&](const std::exception& error) {
        return RewardBroken(fmt::format("The reward \"{}\" is broken. {}", config.name, error.what()));
    };
    try {
        std::vector<Score> scores =
            with_setting_key(config.key, [&] { return rewards_[reward]->score(chosen); });
        for (size_t i = 0; i < indices.size(); ++i) all[indices[i]] = std::move(scores.at(i));
    } catch (const RewardBroken& error) {
        throw broken(error);
    } catch (const InputError& error) {
        throw broken(error);
    } catch (const Json::exception& error) {
        throw broken(error);
    } catch (const std::logic_error& error) {
        throw broken(error);
    }
    heartbeat::tick();
    return all;
}

std::vector<Scores> RewardSet::score(std::span<const RewardInput> inputs) {
    heartbeat::count_scored(std::ssize(inputs));
    std::vector<std::vector<Score>> by_sample(inputs.size());
    for (size_t r = 0; r < rewards_.size(); ++r) {
        const RewardScope scope(configs_[r].name);
        std::vector<Score> scores = scores_of(r, inputs);
        for (size_t i = 0; i < inputs.size(); ++i) by_sample[i].push_back(std::move(scores[i]));
    }
    std::vector<Scores> all;
    all.reserve(inputs.size());
    const Scores none{.each = std::vector<double>(configs_.size(), NAN),
                      .failures = std::vector<std::string>(configs_.size())};
    for (size_t i = 0; i < inputs.size(); ++i)
        all.push_back(inputs[i].has_failed ? none
                                           : combine_scores(configs_, by_sample[i], inputs[i].columns));
    return all;
}

bool RewardSet::waits_for_servers() const {
    const auto any = [&](auto trait) { return std::ranges::any_of(configs_, trait, &RewardConfig::spec); };
    return any(&RewardSpec::is_served) && !any(&RewardSpec::needs_model) && !any(&RewardSpec::runs_user_code);
}

std::vector<std::string> check_reward_failures(const std::vector<RewardConfig>& rewards,
                                               std::span<const Scores> step, int group_size) {
    std::vector<std::string> warnings;
    for (size_t r = 0; r < rewards.size(); ++r) {
        const RewardConfig& reward = rewards[r];
        const auto has_failed = [&](const Scores& scores) { return !scores.failures[r].empty(); };
        const int64_t failed = std::ranges::count_if(step, has_failed);
        const int64_t expected = std::ranges::count_if(
            step, [&](const Scores& scores) { return has_failed(scores) || std::isfinite(scores.each[r]); });
        if (expected == 0 && reward.when.empty())
            warnings.push_back(fmt::format(
                R"(The reward "{}" returned None for every sample of a step. Check that it returns its scores.)",
                reward.name));
        if (failed == 0) continue;
        // One call that times out can fail a whole group.
        const double allowed =
            reward.max_failures == 0
                ? 0
                : std::max<double>(group_size, reward.max_failures * static_cast<double>(expected));
        if (static_cast<double>(failed) > allowed) {
            throw RewardBroken(
                fmt::format("The reward \"{}\" returned no score for {} of {} samples, and {}.max_failures "
                            "allows {}. For the first, {}. Fix the reward, or raise that fraction.",
                            reward.name, failed, expected, reward.key, std::floor(allowed),
                            std::ranges::find_if(step, has_failed)->failures[r]));
        }
        const std::string consequence = reward.fallback
                                            ? fmt::format("They get its fallback, {}.", *reward.fallback)
                                        : reward.weight == 0 ? "Its weight is 0, so training is not affected."
                                                             : "They are dropped from training.";
        warnings.push_back(fmt::format(
            R"(The reward "{0}" returned no score for some samples. {1} reward/failed counts them, and their column "{0}/failure" has the cause.)",
            reward.name, consequence));
    }
    return warnings;
}

}  // namespace reins
