#include "control/memory/pool_demand.h"

#include <algorithm>

#include "base/counting.h"
#include "schema/ranks/token_budget.h"

namespace reins {
namespace {

int64_t round_up_to_pages(int64_t tokens) {
    return pages_for(tokens) * kPageTokens;
}

// An episode that waits for a tool keeps its cache while others decode, so all of a rank's may be in the
// pool.
PoolDemand episode_pool_demand(const EnvironmentConfig& environment, const Layout& layout,
                               const Workload::Rollout& rollout) {
    const int64_t ranks = std::ssize(layout.devices);
    const int64_t group_size = std::max<int64_t>(1, rollout.samples_per_prompt);
    int64_t own = ceil_div(rollout.samples, ranks);
    int64_t prompts =
        std::min(own, ceil_div(own, group_size) + (rollout.samples % (group_size * ranks) != 0 ? 1 : 0));
    // With instances, a rank takes whole groups, and each episode has a prompt of its own.
    if (environment.has_instances()) prompts = own = ceil_div(own, group_size) * group_size;
    const int64_t prompt = round_up_to_pages(rollout.prompts.longest());
    const int64_t response = round_up_to_pages(rollout.response);
    return {std::min(own, max_decode_rows(layout.on_cpu())), prompts * prompt + own * response,
            prompt + response};
}

}  // namespace

std::vector<Workload::Rollout> rollouts_of(const Config& config, const Workload& workload) {
    std::vector<Workload::Rollout> all = workload.eval_rollouts;
    const BatchConfig& batch = config.batch;
    if (config.algorithm.spec().is_online()) {
        all.push_back({int64_t{batch.prompts} * batch.samples_per_prompt, batch.samples_per_prompt,
                       workload.rows, generated_tokens(config.generation)});
    }
    return all;
}

PoolDemand pool_demand(const Config& config, const Layout& layout, const Workload::Rollout& rollout) {
    if (config.environment) return episode_pool_demand(*config.environment, layout, rollout);
    const int64_t own = ceil_div(rollout.samples, std::ssize(layout.devices));
    const int64_t rows = std::min(own, max_decode_rows(layout.on_cpu()));
    // A second-pass prompt contains its sample's first response, so no prompts are shared.
    const int64_t group_size =
        config.generation.second_pass ? 1 : std::max<int64_t>(1, rollout.samples_per_prompt);
    // A rank's slice of the batch may begin in the middle of a group.
    const bool splits_groups = rollout.samples % (group_size * std::ssize(layout.devices)) != 0;
    const int64_t groups = std::min(rows, ceil_div(rows, group_size) + (splits_groups ? 1 : 0));

    const int64_t prompt = round_up_to_pages(rollout.prompts.longest());
    const int64_t response = round_up_to_pages(rollout.response);
    const auto pessimistic =
        static_cast<int64_t>(rollout.prompts.pessimistic_sum(static_cast<double>(groups), 1));
    const int64_t prompts =
        std::min(groups * prompt, round_up_to_pages(pessimistic + groups * (kPageTokens - 1)));
    return {rows, prompts + rows * response, prompt + response};
}

PoolDemand greatest_pool_demand(const Config& config, const Layout& layout, const Workload& workload) {
    PoolDemand most;
    for (const Workload::Rollout& rollout : rollouts_of(config, workload)) {
        const PoolDemand own = pool_demand(config, layout, rollout);
        most = {std::max(most.rows, own.rows), std::max(most.tokens, own.tokens),
                std::max(most.longest, own.longest)};
    }
    return most;
}

}  // namespace reins
