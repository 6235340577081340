// Rewards as a configuration describes them, and samples for them.
#pragma once

#include <fmt/format.h>

#include <chrono>

#include "rewards/kinds.h"
#include "rewards/reward_set.h"
#include "schema/config/config_file.h"
#include "schema/records/records.h"
#include "tests/refusal.h"

namespace reins::test {

// `more` overrides the keys of `reward`.
inline RewardConfig reward_config(Json reward, const Json& more = Json::object()) {
    reward.update(more);
    const ResolvedConfig resolved = resolve_config(
        {{"policy", {{"model", "m"}}}, {"data", {{"train", "t.txt"}}}, {"rewards", Json::array({reward})}});
    if (has_errors(resolved.problems)) throw InputError(resolved.problems);
    return typed_config(resolved.document).rewards.at(0);
}

inline RewardSet reward_set(const RewardConfig& config, const RewardContext& context = {}) {
    return {{config}, nullptr, context};
}

inline std::vector<RewardInput> samples(const std::vector<std::string>& responses, size_t group_size = 1,
                                        const Json& columns = Json::object()) {
    std::vector<RewardInput> inputs(responses.size());
    for (size_t i = 0; i < responses.size(); ++i)
        inputs[i] = {"Q:", responses[i], columns, {}, static_cast<int64_t>(i / group_size)};
    return inputs;
}

// As in "1 nan 0.5".
inline QString totals(const std::vector<Scores>& all) {
    QStringList each;
    for (const Scores& scores : all) each << QString::number(scores.total);
    return each.join(' ');
}

inline QString json_text(const Json& value) {
    return QString::fromStdString(value.dump());
}

template <class Action>
std::string broken_reward_error(const Action& action) {
    try {
        action();
    } catch (const RewardBroken& broken) {
        return broken.what();
    }
    return "(it worked)";
}

inline double seconds_since(std::chrono::steady_clock::time_point start) {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace reins::test

#define VERIFY_CONTAINS(text, fragment)                                                   \
    do {                                                                                  \
        const std::string checked_text{std::string_view(text)};                           \
        QVERIFY2(checked_text.find(fragment) != std::string::npos, checked_text.c_str()); \
    } while (false)

#define VERIFY_BROKEN(expression, fragment) \
    VERIFY_CONTAINS(broken_reward_error([&] { (void)(expression); }), fragment)
