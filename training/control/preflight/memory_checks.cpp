// Compares a rank's memory needs with its device, and finds settings that need less.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/counting.h"
#include "control/memory/memory_plan.h"
#include "control/memory/pool_demand.h"
#include "control/preflight/inspection.h"
#include "schema/config/config_file.h"
#include "schema/records/status.h"

namespace reins {
namespace {

class FitSearch {
public:
    FitSearch(const Inspection& inspection, const Layout& layout, const MemoryPlan& plan)
        : plan_(plan),
          document_(inspection.plan.config),
          config_(inspection.config),
          workload_(inspection.workload),
          layout_(layout) {}

    // Each single change that saves memory. If none is enough, also the smallest combination that is.
    std::vector<MemoryFit> fits() const {
        const int64_t now = plan_.parts.total();
        const bool exceeds_memory = now > layout_.usable_bytes();
        std::vector<MemoryFit> found;
        // If a smaller pool is enough by itself, it is not offered again with every other change.
        const MemoryFit smaller_pool = evaluate({});
        const bool pool_suffices = exceeds_memory && is_enough(smaller_pool);
        if (pool_suffices) found.push_back(smaller_pool);
        const auto offer = [&](const MemoryFit& fit) {
            if (pool_suffices && fit.changes.contains("generation.cache_tokens")) return;
            if (fit.per_rank_bytes < now - now / 50 || (is_enough(fit) && exceeds_memory))
                found.push_back(fit);
        };
        if (const int64_t micro = micro_batch_size() / 2; micro > 0) {
            offer(exceeds_memory ? with_largest_micro({}, micro) : evaluate({micro_change(micro)}));
        }
        for (const MemoryFit& change : changes()) offer(evaluate({change}));
        if (exceeds_memory &&
            std::ranges::none_of(found, [&](const MemoryFit& fit) { return is_enough(fit); })) {
            if (const MemoryFit several = combination(); is_enough(several)) found.push_back(several);
        }
        return found;
    }

private:
    bool is_enough(const MemoryFit& fit) const { return fit.per_rank_bytes <= layout_.usable_bytes(); }
    int64_t micro_batch_size() const {
        return summarize_batch(config_, layout_, workload_.rows, plan_.budget.pass_tokens).samples_per_pass;
    }
    static MemoryFit micro_change(int64_t samples) {
        return {fmt::format("{} sample{} per micro-batch", samples, samples == 1 ? "" : "s"),
                {{"batch.micro", samples}}};
    }

    // Changes that only cost time come first, then those that affect what is learned.
    std::vector<MemoryFit> changes() const {
        const PolicyConfig& policy = config_.policy;
        const Sharding sharding = config_.devices.sharding;
        const bool can_shard = layout_.devices.size() > 1;
        std::vector<MemoryFit> all;
        const auto add = [&](bool applies, const char* label, const Json& change) {
            if (applies) all.push_back({label, change});
        };
        add(!policy.gradient_checkpointing, "Gradient checkpointing",
            {{"policy.gradient_checkpointing", true}});
        add(!config_.devices.offload && layout_.type == "cuda", "Offload frozen models",
            {{"devices.offload", true}});
        add(can_shard && sharding == Sharding::None, "Shard the optimizer",
            {{"devices.sharding", "optimizer"}});
        add(can_shard && sharding != Sharding::Full, "Shard everything", {{"devices.sharding", "full"}});
        add(layout_.precision == "float32" && layout_.has_bfloat16 && !workload_.needs_float32(),
            "Compute in bfloat16", {{"policy.precision", "bfloat16"}});
        Json adapter = Json::object();
        if (!policy.trains_adapter()) adapter["policy.lora"] = {{"rank", 16}};
        if (policy.trainable_layers) adapter["policy.trainable_layers"] = nullptr;
        add(!policy.trains_adapter(), "LoRA", adapter);
        adapter["policy.quantization"] = "nf4";
        add(!policy.nf4, policy.trains_adapter() ? "NF4 weights" : "LoRA on NF4 weights", adapter);
        return all;
    }

    MemoryFit evaluate(const std::vector<MemoryFit>& changes) const {
        MemoryFit fit{.changes = Json::object()};
        for (const MemoryFit& change : changes) {
            fit.label += (fit.label.empty() ? "" : " + ") + change.label;
            fit.changes.update(change.changes);
        }
        Json document = document_;
        for (const auto& change : fit.changes.items()) set_value(document, change.key(), change.value());
        if (fit.changes.contains("policy.lora")) document = resolve_config(document).document;
        Config config = typed_config(document);
        Layout layout = layout_;
        layout.precision = config.policy.precision;
        Workload workload = workload_;
        if (fit.changes.contains("policy.lora")) {
            const auto size = [&](const ModelInfo& info) {
                return AdapterSize(info, plan_new_adapter(info, config));
            };
            workload.adapter = size(workload.policy->info);
            if (workload.critic) workload.critic_adapter = size(workload.critic->info);
        }
        const MemoryPlan plan = plan_memory(document, config, layout, workload);
        fit.per_rank_bytes = plan.parts.total();
        // Gathering by layer is slow, so a suggestion that needs it says so.
        if (config.devices.gathers_by_layer && !changes.empty() && document_["devices"]["gather"] == "auto") {
            fit.label += " + Gather by layer";
            fit.changes["devices.gather"] = "layer";
        }
        if (is_enough(fit) || fit.changes.contains("generation.cache_tokens")) return fit;
        // The pool alone may be too large, if the user set its size or other processes now hold that memory.
        const int64_t pool =
            largest_pool(config, layout, workload, plan.budget.pass_tokens, layout.usable_bytes());
        if (pool >= plan.budget.cache_tokens) return fit;
        const auto with_cache = [&](const std::string& label, const Json& tokens) {
            std::vector<MemoryFit> more = changes;
            more.push_back({label, {{"generation.cache_tokens", tokens}}});
            return evaluate(more);
        };
        if (config.generation.cache_tokens) {
            if (MemoryFit automatic = with_cache("An automatic KV cache", "auto"); is_enough(automatic))
                return automatic;
        }
        const MemoryFit smaller =
            with_cache(fmt::format("A KV cache of {} tokens", fmt::group_digits(pool)), pool);
        return is_enough(smaller) ? smaller : fit;
    }

    // Halves `micro` until the run fits, or down to 1.
    MemoryFit with_largest_micro(std::vector<MemoryFit> others, int64_t micro) const {
        others.insert(others.begin(), MemoryFit());
        for (;; micro /= 2) {
            others.front() = micro_change(micro);
            if (MemoryFit fit = evaluate(others); is_enough(fit) || micro <= 1) return fit;
        }
    }

    // Starts with all changes and drops each that is not needed, the most costly first. Gathering by layer is
    // the most costly of all, so it is allowed only if nothing else helps.
    MemoryFit combination() const {
        MemoryFit result;
        for (const bool may_gather_by_layer : {false, true}) {
            const auto suffices = [&](std::vector<MemoryFit> some) {
                some.push_back(micro_change(1));
                if (!may_gather_by_layer) some.push_back({"", {{"devices.gather", "rollout"}}});
                return is_enough(evaluate(some));
            };
            std::vector<MemoryFit> kept = changes();
            for (size_t i = kept.size(); i-- > 0;) {
                std::vector<MemoryFit> fewer = kept;
                fewer.erase(fewer.begin() + static_cast<int64_t>(i));
                if (suffices(fewer)) kept = std::move(fewer);
            }
            result = evaluate(kept);
            if (!is_enough(result))
                result = with_largest_micro(kept, std::max<int64_t>(1, micro_batch_size() / 2));
            if (suffices(kept)) break;
        }
        return result;
    }

    const MemoryPlan& plan_;
    const Json& document_;
    const Config& config_;
    const Workload& workload_;
    const Layout& layout_;
};

std::string describe_shortfall(const MemoryEstimate& memory) {
    const int64_t need = memory.parts.total();
    std::string text = fmt::format("A rank needs about {}, and can use {}.", format_bytes(need),
                                   format_bytes(memory.usable_bytes));
    if (memory.usable_bytes == memory.available_bytes) return text;
    return fmt::format(
        "{} A run uses at most {:.0f}% of a GPU, since fragmentation and the driver take the rest.", text,
        100 * kUsableGpuFraction);
}

Problem out_of_memory_problem(const MemoryEstimate& memory) {
    Problem problem{"batch.micro", describe_shortfall(memory),
                    "No setting saves enough. Use more or larger devices, on the CPU fewer devices.ranks, "
                    "shorter texts, or a smaller model.",
                    kWarning};
    const auto fit = std::ranges::find_if(
        memory.fits, [&](const MemoryFit& one) { return one.per_rank_bytes <= memory.usable_bytes; });
    if (fit == memory.fits.end()) return problem;
    problem.key = fit->changes.begin().key();
    problem = with_fix(problem, fit->changes);
    problem.fix = fmt::format("With {} it needs {}.", fmt::join(problem.assignments, " and "),
                              format_bytes(fit->per_rank_bytes));
    return problem;
}

void check_pool(Inspection& inspection, const Layout& layout, bool run_fits) {
    const PoolDemand demand = greatest_pool_demand(inspection.config, layout, inspection.workload);
    const int64_t pool = inspection.plan.budget.cache_tokens;
    if (pool < demand.longest) {
        inspection.report(fixed_by(
            "auto", {"generation.cache_tokens",
                     fmt::format("It is {}, but the longest prompt and its response take {} tokens, each in "
                                 "whole pages of {}.",
                                 pool, demand.longest, kPageTokens),
                     fmt::format("Set it to auto or to at least {}, or lower generation.max_new_tokens.",
                                 demand.longest)}));
    } else if (run_fits && !inspection.config.generation.cache_tokens &&
               pool < std::min(demand.tokens, kUsefulSequences * demand.longest)) {
        inspection.report({"generation.cache_tokens",
                           fmt::format("Memory leaves a KV cache of {} tokens, which holds {} of the maximum "
                                       "length, so generation may be slow.",
                                       fmt::group_digits(pool), counted(pool / demand.longest, "sequence")),
                           "Lower generation.max_new_tokens, or free memory with policy.lora, "
                           "policy.quantization or devices.sharding.",
                           kWarning});
    }
}

Problem slow_gathering(const Config& config) {
    return {
        "devices.gather",
        "The whole policy does not fit on a rank, so auto chooses layer. Every generated token then gathers "
        "the whole model from the other ranks, which is slow.",
        fmt::format("Use devices with more memory{}. To accept it, set devices.gather to layer.",
                    config.policy.trains_adapter() && !config.policy.nf4
                        ? ", or set policy.quantization to nf4"
                        : ""),
        kWarning};
}

}  // namespace

MemoryEstimate check_memory(Inspection& inspection, const Layout& layout) {
    // The search for other settings starts from a document in which devices.gather is not resolved yet.
    Json document = inspection.plan.config;
    const MemoryPlan plan = plan_memory(document, inspection.config, layout, inspection.workload);
    inspection.plan.budget = plan.budget;
    inspection.plan.saves_in_background = saves_in_background(inspection.config, layout, inspection.workload);
    MemoryEstimate memory{plan.parts, layout.free_bytes, layout.usable_bytes()};
    const bool exceeds_memory = memory.parts.total() > memory.usable_bytes;
    if (exceeds_memory || inspection.options.explains)
        inspection.attempt("policy.lora", [&] { memory.fits = FitSearch(inspection, layout, plan).fits(); });
    if (exceeds_memory) inspection.report(out_of_memory_problem(memory));
    check_pool(inspection, layout, !exceeds_memory);
    if (!exceeds_memory && inspection.config.devices.gathers_by_layer &&
        inspection.plan.config["devices"]["gather"] == "auto")
        inspection.report(slow_gathering(inspection.config));
    inspection.plan.config = std::move(document);
    return memory;
}

}  // namespace reins
