#include "cli/doctor/self_tests.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "assets/models/planned_model.h"
#include "base/counting.h"
#include "control/preflight/preflight.h"
#include "control/ranks/temporary_ranks.h"

namespace reins {
namespace {

// Far above float32 rounding error on any device, and far below one rank's contribution to the gradient.
constexpr double kGradientTolerance = 1e-3;

// Uses SFT, so that there is no sampling that could differ between devices.
Json self_test_config(const std::string& type, int64_t ranks, int64_t examples) {
    return {{"steps", 1},
            {"algorithm", {{"name", "sft"}}},
            {"policy", {{"model", "builtin:tiny"}, {"precision", "float32"}}},
            {"data", {{"train", (resource_folder() / "prompts" / "answers-train.jsonl").string()}}},
            {"batch", {{"prompts", examples}}},
            {"devices", {{"type", type}, {"ranks", ranks}, {"threads", ranks}}}};
}

struct SelfTestStep {
    double gradient_norm = 0;
    std::string nccl;
    std::string backend;
    std::vector<std::string> warnings;  // from the ranks' startup
};

// Throws std::runtime_error with the diagnosis.
SelfTestStep run_self_test_step(const Json& document, double deadline) {
    const RunPlan plan = preflight(document).plan;
    if (has_errors(plan.problems)) throw InputError(plan.problems);
    Launch launch = launch_of(plan);
    for (const auto& [key, model] : plan.models)
        launch.model_folders[key] = fetch_pinned(model, Fetch::Everything).folder;

    TemporaryRanks ranks("The self-test", typed_config(plan.config).health, [](const Diagnosis&) {});
    ranks.set_deadline(deadline);
    const std::optional<Report> loaded = ranks.start(std::move(launch), plan.devices);
    const std::optional<Report> stepped = ranks.execute({RankCommand::Action::Train, 1});
    ranks.end();
    if (const std::optional<Diagnosis>& failure = ranks.failure())
        throw std::runtime_error(failure->text + (failure->log.empty() ? "" : "\n" + failure->log));
    const LaunchDetails& details = loaded.value().details.value();
    return {stepped.value().metrics.get("grad/norm").value(), details.nccl_version, details.kernels,
            loaded.value().warnings};
}

const char* all_reduce_advice(bool on_gpus) {
    return on_gpus
               ? "NCCL_DEBUG=INFO makes NCCL log more. If it works with NCCL_P2P_DISABLE=1, the cause is the "
                 "GPUs' direct link, often ACS or the IOMMU; if it works with NCCL_SHM_DISABLE=1, the cause "
                 "is "
                 "shared memory. Exclude a GPU with CUDA_VISIBLE_DEVICES. On a busy machine, raise --timeout."
               : "The ranks need the loopback interface up, /proc, and about 1 GB of memory each. On a "
                 "busy machine or a slow disk, raise --timeout.";
}

}  // namespace

std::vector<Finding> test_cuda_backend(const Machine& machine, double seconds) {
    if (machine.rank_info || !std::ranges::any_of(machine.gpus, &Gpu::has_bfloat16)) return {};
    const auto ranks = std::ssize(machine.gpus);
    Json document = self_test_config("cuda", ranks, std::max<int64_t>(8, ranks));
    document["policy"]["precision"] = "bfloat16";
    Finding finding{.name = "backend", .level = Finding::Level::Warning};
    try {
        const SelfTestStep step = run_self_test_step(document, steady_seconds() + seconds);
        finding.details = {{"backend", step.backend}};
        if (step.warnings.empty()) {
            finding.text = fmt::format("A step in bfloat16 ran on the {} backend.", step.backend);
            finding.level = Finding::Level::Ok;
        } else {
            finding.text = step.warnings.front();
            finding.fix = "Update the driver, or exclude that GPU with CUDA_VISIBLE_DEVICES.";
        }
    } catch (const std::exception& error) {
        finding.text = fmt::format("A step in bfloat16 failed. {}", error.what());
        finding.fix = "Set REINS_KERNELS=libtorch, which uses none of Reins's own CUDA kernels.";
    }
    return {finding};
}

std::vector<Finding> test_all_reduce(const Machine& machine, double seconds) {
    if (machine.rank_info) {
        return {
            {"all-reduce",
             fmt::format("Skipped under {}. Run this once, with no launcher.", machine.rank_info->launcher),
             Finding::Level::Skipped}};
    }
    const bool on_gpus = !machine.gpus.empty();
    const int64_t ranks = on_gpus ? std::ssize(machine.gpus) : 2;
    const int64_t examples = std::max<int64_t>(8, ranks);
    const std::string where =
        fmt::format("{} across {}", on_gpus ? "NCCL" : "Gloo", counted(ranks, on_gpus ? "GPU" : "CPU rank"));
    Finding all_reduce{.name = "all-reduce",
                       .details = {{"backend", on_gpus ? "nccl" : "gloo"}, {"ranks", ranks}}};
    std::vector<Finding> findings;
    const double start_time = steady_seconds();
    try {
        const SelfTestStep distributed = run_self_test_step(
            self_test_config(on_gpus ? "cuda" : "cpu", ranks, examples), start_time + seconds);
        // Only a rank on a GPU loads NCCL.
        findings.push_back({.name = "nccl",
                            .text = on_gpus ? distributed.nccl : "Not loaded, since there is no GPU.",
                            .level = on_gpus ? Finding::Level::Ok : Finding::Level::Skipped,
                            .details = {{"version", on_gpus ? Json(distributed.nccl) : Json()}}});
        const double single_rank_norm =
            run_self_test_step(self_test_config("cpu", 1, examples), start_time + seconds).gradient_norm;
        const double difference = std::abs(distributed.gradient_norm - single_rank_norm) / single_rank_norm;
        all_reduce.details["relative_difference"] = number_to_json(difference);
        all_reduce.text = fmt::format("{} summed a gradient. Its norm is {:.6g}, and {:.6g} on one CPU rank.",
                                      where, distributed.gradient_norm, single_rank_norm);
        if (!(difference <= kGradientTolerance)) all_reduce.level = Finding::Level::Error;
    } catch (const std::exception& error) {
        all_reduce.text = fmt::format("{} failed. {}", where, error.what());
        all_reduce.level = Finding::Level::Error;
    }
    if (all_reduce.level == Finding::Level::Error) all_reduce.fix = all_reduce_advice(on_gpus);
    all_reduce.details["seconds"] = steady_seconds() - start_time;
    findings.push_back(std::move(all_reduce));
    return findings;
}

}  // namespace reins
