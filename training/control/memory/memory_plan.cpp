#include "control/memory/memory_plan.h"

#include <algorithm>

#include "control/memory/pool_demand.h"

namespace reins {
namespace {

constexpr int64_t kMaxGpuMicroBatchTokens = 16384;
constexpr int64_t kMinGpuMicroBatchTokens = 512;
constexpr int64_t kMinCpuMicroBatchTokens = 128;
// The fraction of its memory that a CPU rank may fill. The rest is for the system and for error in the
// estimate.
constexpr double kCpuPoolFraction = 0.8;

// In tokens. If no size fits, returns the largest that needs no more memory than the smallest.
int64_t largest_micro_batch(const Config& config, const Layout& layout, const Workload& workload,
                            int64_t pool_tokens) {
    const auto need = [&](int64_t tokens) {
        return estimate_rank_memory(config, layout, workload, {pool_tokens, tokens}).total();
    };
    const int64_t limit = std::max(layout.plannable_bytes(),
                                   need(layout.on_cpu() ? kMinCpuMicroBatchTokens : kMinGpuMicroBatchTokens));
    int64_t tokens = layout.on_cpu() ? default_pass_tokens(true) : kMaxGpuMicroBatchTokens;
    while (need(tokens) > limit) tokens /= 2;
    return tokens;
}

// The whole policy is gathered at once if that fits, or if gathering by layer would save nothing.
bool must_gather_by_layer(Config config, const Layout& layout, const Workload& workload, TokenBudget budget) {
    const auto need = [&](bool by_layer) {
        config.devices.gathers_by_layer = by_layer;
        return estimate_rank_memory(config, layout, workload, budget).total();
    };
    return need(false) > std::max(layout.plannable_bytes(), need(true));
}

}  // namespace

MemoryPlan plan_memory(Json& document, Config& config, const Layout& layout, const Workload& workload) {
    const int64_t longest = greatest_pool_demand(config, layout, workload).longest;
    const std::optional<int64_t> configured = longest > 0 ? config.generation.cache_tokens : std::nullopt;
    // The pool is freed before the update, so the micro-batch competes only with the smallest pool.
    const int64_t smallest_pool = configured.value_or(longest);
    if (Json& gather = document["devices"]["gather"];
        gather == "auto" && config.devices.sharding == Sharding::Full) {
        config.devices.gathers_by_layer = true;
        const TokenBudget useful{configured.value_or(kUsefulSequences * longest),
                                 largest_micro_batch(config, layout, workload, smallest_pool)};
        config.devices.gathers_by_layer = must_gather_by_layer(config, layout, workload, useful);
        gather = config.devices.gathers_by_layer ? "layer" : "rollout";
    }
    TokenBudget budget{smallest_pool, largest_micro_batch(config, layout, workload, smallest_pool)};
    if (!configured) {
        const double bytes =
            static_cast<double>(layout.plannable_bytes()) * (layout.on_cpu() ? kCpuPoolFraction : 1);
        budget.cache_tokens =
            largest_pool(config, layout, workload, budget.pass_tokens, static_cast<int64_t>(bytes));
    }
    return {budget, estimate_rank_memory(config, layout, workload, budget)};
}

int64_t largest_pool(const Config& config, const Layout& layout, const Workload& workload,
                     int64_t pass_tokens, int64_t bytes) {
    int64_t pages = greatest_pool_demand(config, layout, workload).longest / kPageTokens;
    if (pages == 0) return 0;
    // The engine counts tokens in 32 bits.
    for (int64_t too_many = INT32_MAX / kPageTokens; too_many - pages > 1;) {
        const int64_t middle = (pages + too_many) / 2;
        const bool fits =
            estimate_with_full_pool(config, layout, workload, {middle * kPageTokens, pass_tokens}) <= bytes;
        (fits ? pages : too_many) = middle;
    }
    return pages * kPageTokens;
}

}  // namespace reins
