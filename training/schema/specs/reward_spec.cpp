#include "schema/specs/reward_spec.h"

#include <algorithm>

namespace reins {

const std::vector<RewardSpec>& reward_specs() {
    using enum ScoredBy;
    // A type that needs no model also has a row in rewards/kinds.cpp.
    // clang-format off
    static const std::vector<RewardSpec> specs = {
        {.name = "classifier", .scored_by = Model, .reads_prompt = true, .model_setting = "model",
         .settings = {"model", "revision", "label", "output", "chat", "special_tokens", "precision", "target"}},
        {.name = "adapter", .scored_by = Adapter, .reads_prompt = true, .needs_policy = true,
         .model_setting = "path",
         .settings = {"path", "revision", "label", "output", "chat", "special_tokens", "precision", "target"}},
        {.name = "python", .scored_by = UserCode, .needs_policy = true, .tested_setting = "function",
         .settings = {"file", "function", "interpreter", "arguments", "workers", "timeout_seconds",
                      "answer_column"}},
        {.name = "http", .scored_by = Server, .reads_prompt = true, .needs_policy = true,
         .settings = {"url", "label", "arguments", "protocol", "token_variable", "concurrency", "batch",
                      "requests_per_minute", "retries", "timeout_seconds", "answer_column"}},
        {.name = "judge", .scored_by = Server,
         .settings = {"url", "model", "arguments", "template", "score_pattern", "token_variable", "concurrency",
                      "requests_per_minute", "retries", "timeout_seconds"}},
        {.name = "math", .needs_policy = true, .needs_ending = true, .settings = {"answer_column", "reasoning"}},
        {.name = "code", .needs_policy = true, .needs_ending = true,
         .settings = {"interpreter", "workers", "timeout_seconds", "reasoning", "tests_column", "credit",
                      "test_seconds", "memory_mb"}},
        {.name = "regex", .tested_setting = "pattern", .settings = {"pattern", "measure"}},
        {.name = "length", .only_measures = true, .settings = {"unit", "target"}},
        {.name = "environment", .scored_by = Environment},
    };
    // clang-format on
    return specs;
}

const RewardSpec& reward_spec(std::string_view type) {
    static const RewardSpec unknown;
    const auto found = std::ranges::find(reward_specs(), type, &RewardSpec::name);
    return found != reward_specs().end() ? *found : unknown;
}

const RewardSpec& reward_spec_of(const Json& reward) {
    const auto type = reward.find("type");
    return reward_spec(type != reward.end() && type->is_string() ? type->get<std::string>() : "");
}

}  // namespace reins
