// Compares a rank's memory with its device's, and finds the settings with which it needs less.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "contract/config_file.h"
#include "contract/status.h"
#include "preflight/inspection.h"
#include "preflight/memory.h"

namespace reins {
namespace {

// With devices.gather on auto, the policy is gathered whole where that fits, or where it is not what is too
// large.
MemoryParts settle_gather(Json& document, Config& config, const Layout& layout, const Workload& workload) {
    if (Json& gather = document["devices"]["gather"];
        gather == "auto" && config.devices.sharding == Sharding::Full) {
        const auto need = [&](bool by_layer) {
            config.devices.gathers_by_layer = by_layer;
            return estimate_rank_memory(config, layout, workload).total();
        };
        config.devices.gathers_by_layer = need(false) > std::max(layout.memory_bytes, need(true));
        gather = config.devices.gathers_by_layer ? "layer" : "rollout";
    }
    return estimate_rank_memory(config, layout, workload);
}

// Auto takes the largest pass that fits, where its usual one does not and a smaller one does.
std::optional<int> smaller_micro(const Json& document, Config config, const Layout& layout,
                                 const Workload& workload) {
    const auto fits = [&] {
        Json trial = document;
        return settle_gather(trial, config, layout, workload).total() <= layout.memory_bytes;
    };
    if (config.batch.micro || fits()) return std::nullopt;
    const int64_t own = batch_figures(config, layout, workload.rows).samples_per_rank;
    for (auto micro = static_cast<int>(std::min<int64_t>(own, kAutoGenerationRows) / 2); micro > 0;
         micro /= 2) {
        config.batch.micro = micro;
        if (fits()) return micro;
    }
    return std::nullopt;
}

void settle_micro(Inspection& inspection, Json& document, const Layout& layout) {
    const std::optional<int> micro = smaller_micro(document, inspection.config, layout, inspection.workload);
    if (!micro) return;
    document["batch"]["micro"] = inspection.config.batch.micro.emplace(*micro);
    inspection.report({"batch.micro",
                       fmt::format("Auto takes {} here, since more would not fit in memory.", *micro),
                       "Other ways to need less, such as gradient checkpointing, may be faster.", kWarning});
}

class FitSearch {
public:
    FitSearch(const Inspection& inspection, const Layout& layout)
        : document_(inspection.plan.config),
          config_(inspection.config),
          workload_(inspection.workload),
          layout_(layout) {}

    // Each single change that saves something. If none of them is enough, the fewest that are.
    std::vector<MemoryFit> fits() const {
        const int64_t now = joined({}).per_rank_bytes;
        std::vector<MemoryFit> found;
        const auto offer = [&](const MemoryFit& fit) {
            if (fit.per_rank_bytes < now - now / 50 || (is_enough(fit) && now > layout_.free_bytes))
                found.push_back(fit);
        };
        if (const int64_t micro = own_samples() / 2; micro > 0) {
            offer(now > layout_.free_bytes ? with_largest_micro({}, micro)
                                           : joined({micro_change(std::max<int64_t>(1, pass() / 2))}));
        }
        for (const MemoryFit& change : changes()) offer(joined({change}));
        if (now > layout_.free_bytes &&
            std::ranges::none_of(found, [&](const MemoryFit& fit) { return is_enough(fit); })) {
            if (const MemoryFit several = combination(); is_enough(several)) found.push_back(several);
        }
        return found;
    }

private:
    bool is_enough(const MemoryFit& fit) const { return fit.per_rank_bytes <= layout_.free_bytes; }
    int64_t pass() const { return batch_figures(config_, layout_, workload_.rows).samples_per_pass; }
    // That batch.micro now lets a rank take at once.
    int64_t own_samples() const {
        return std::min<int64_t>(config_.batch.micro.value_or(kAutoGenerationRows),
                                 batch_figures(config_, layout_, workload_.rows).samples_per_rank);
    }
    static MemoryFit micro_change(int64_t samples) {
        return {fmt::format("{} sample{} a pass", samples, samples == 1 ? "" : "s"),
                {{"batch.micro", samples}}};
    }

    // Those that only cost time come first, and then those that change what is learned.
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
        add(layout_.precision == "float32" && layout_.has_bfloat16, "Compute in bfloat16",
            {{"policy.precision", "bfloat16"}});
        Json adapter = Json::object();
        if (!policy.trains_adapter()) adapter["policy.lora"] = {{"rank", 16}};
        if (policy.trainable_layers) adapter["policy.trainable_layers"] = nullptr;
        add(!policy.trains_adapter(), "LoRA", adapter);
        adapter["policy.quantization"] = "nf4";
        add(!policy.nf4, policy.trains_adapter() ? "NF4 weights" : "LoRA on NF4 weights", adapter);
        return all;
    }

    MemoryFit joined(const std::vector<MemoryFit>& changes) const {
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
        // What auto would then take is spelled out.
        if (const std::optional<int> micro = smaller_micro(document, config, layout, workload)) {
            std::vector<MemoryFit> more = changes;
            more.push_back(micro_change(*micro));
            return joined(more);
        }
        fit.per_rank_bytes = settle_gather(document, config, layout, workload).total();
        return fit;
    }

    // It halves `micro` until the run fits, or down to 1.
    MemoryFit with_largest_micro(std::vector<MemoryFit> others, int64_t micro) const {
        others.insert(others.begin(), MemoryFit());
        for (;; micro /= 2) {
            others.front() = micro_change(micro);
            if (MemoryFit fit = joined(others); is_enough(fit) || micro <= 1) return fit;
        }
    }

    // Takes all changes, and gives up each that is not needed, the most costly first. Gathering by layer is
    // the most costly of all, so it is allowed only if nothing else helps.
    MemoryFit combination() const {
        MemoryFit result;
        for (const bool may_gather_by_layer : {false, true}) {
            const auto suffices = [&](std::vector<MemoryFit> some) {
                some.push_back(micro_change(1));
                if (!may_gather_by_layer) some.push_back({"", {{"devices.gather", "rollout"}}});
                return is_enough(joined(some));
            };
            std::vector<MemoryFit> kept = changes();
            for (size_t i = kept.size(); i-- > 0;) {
                std::vector<MemoryFit> fewer = kept;
                fewer.erase(fewer.begin() + static_cast<int64_t>(i));
                if (suffices(fewer)) kept = std::move(fewer);
            }
            result = joined(kept);
            if (!is_enough(result))
                result = with_largest_micro(kept, std::max<int64_t>(1, own_samples() / 2));
            if (suffices(kept)) break;
        }
        return result;
    }

    const Json& document_;
    const Config& config_;
    const Workload& workload_;
    const Layout& layout_;
};

Problem lack_of_memory(const MemoryFigures& memory) {
    Problem problem{"batch.micro",
                    fmt::format("A rank needs about {}, and has {} free.", format_bytes(memory.parts.total()),
                                format_bytes(memory.available_bytes)),
                    "No setting saves enough. Use more or larger devices, on the CPU fewer devices.ranks, "
                    "shorter texts, or a smaller model.",
                    kWarning};
    const auto fit = std::ranges::find_if(
        memory.fits, [&](const MemoryFit& one) { return one.per_rank_bytes <= memory.available_bytes; });
    if (fit == memory.fits.end()) return problem;
    problem = with_mend(problem, fit->changes);
    problem.fix = fmt::format("With {} it needs {}.", fmt::join(problem.assignments, " and "),
                              format_bytes(fit->per_rank_bytes));
    return problem;
}

}  // namespace

MemoryFigures check_memory(Inspection& inspection, const Layout& layout) {
    Json document = inspection.plan.config;
    settle_micro(inspection, document, layout);
    settle_gather(document, inspection.config, layout, inspection.workload);
    MemoryFigures memory{estimate_rank_memory(inspection.config, layout, inspection.workload),
                         layout.free_bytes};
    const bool lacks = memory.parts.total() > memory.available_bytes;
    if (lacks || inspection.options.explains)
        inspection.attempt("policy.lora", [&] { memory.fits = FitSearch(inspection, layout).fits(); });
    if (lacks) inspection.report(lack_of_memory(memory));
    inspection.plan.config = std::move(document);
    return memory;
}

}  // namespace reins
