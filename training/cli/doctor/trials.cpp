#include "cli/doctor/trials.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "assets/models/planned_model.h"
#include "base/counting.h"
#include "control/preflight/preflight.h"
#include "control/ranks/temporary_ranks.h"

namespace reins {
namespace {

// Far above the rounding of float32 on any device, and far below the share of one rank.
constexpr double kGradientTolerance = 1e-3;

// Supervised, so that no sampling can differ between devices.
Json trial_document(const std::string& type, int64_t ranks, int64_t examples) {
    return {{"steps", 1},
            {"algorithm", {{"name", "sft"}}},
            {"policy", {{"model", "builtin:tiny"}, {"precision", "float32"}}},
            {"data", {{"train", (resource_folder() / "prompts" / "answers-train.jsonl").string()}}},
            {"batch", {{"prompts", examples}}},
            {"devices", {{"type", type}, {"ranks", ranks}, {"threads", ranks}}}};
}

struct SharedStep {
    double gradient_norm = 0;
    std::string nccl;
    std::string backend;
    std::vector<std::string> warnings;  // of the ranks' start
};

// Throws std::runtime_error with the diagnosis.
SharedStep share_step(const Json& document, double deadline) {
    const RunPlan plan = preflight(document).plan;
    if (has_errors(plan.problems)) throw InputError(plan.problems);
    Launch launch = launch_of(plan);
    for (const auto& [key, model] : plan.models)
        launch.model_folders[key] = fetch_pinned(model, Fetch::Everything).folder;

    ScratchRanks ranks("The trial", typed_config(plan.config).health, [](const Diagnosis&) {});
    ranks.give_up_at(deadline);
    const std::optional<Report> loaded = ranks.start(std::move(launch), plan.devices);
    const std::optional<Report> stepped = ranks.carry_out({Order::Action::Train, 1});
    ranks.end();
    if (const std::optional<Diagnosis>& failure = ranks.failure())
        throw std::runtime_error(failure->text + (failure->log.empty() ? "" : "\n" + failure->log));
    return {number_from_json(stepped.value().metrics.at("grad/norm")).value(),
            loaded.value().details.at("versions").at("nccl").get<std::string>(),
            loaded.value().details.at("kernels").get<std::string>(), loaded.value().warnings};
}

const char* all_reduce_advice(bool on_gpus) {
    return on_gpus
               ? "NCCL_DEBUG=INFO makes NCCL say more. If it works with NCCL_P2P_DISABLE=1, the GPUs' direct "
                 "link is at fault, often through ACS or the IOMMU; if with NCCL_SHM_DISABLE=1, shared "
                 "memory. CUDA_VISIBLE_DEVICES leaves a GPU out. On a busy machine, raise --timeout."
               : "The ranks need the loopback interface up, /proc, and about 1 GB of memory each. On a "
                 "busy machine or a slow disk, raise --timeout.";
}

}  // namespace

std::vector<Finding> try_cuda_backend(const Machine& machine, double seconds) {
    if (machine.seat || !std::ranges::any_of(machine.gpus, &Gpu::has_bfloat16)) return {};
    const auto ranks = std::ssize(machine.gpus);
    Json document = trial_document("cuda", ranks, std::max<int64_t>(8, ranks));
    document["policy"]["precision"] = "bfloat16";
    Finding finding{.name = "backend", .level = Finding::Level::Warning};
    try {
        const SharedStep step = share_step(document, steady_seconds() + seconds);
        finding.figures = {{"backend", step.backend}};
        if (step.warnings.empty()) {
            finding.text = fmt::format("A step in bfloat16 ran on the {} backend.", step.backend);
            finding.level = Finding::Level::Ok;
        } else {
            finding.text = step.warnings.front();
            finding.fix = "Update the driver, or leave that GPU out with CUDA_VISIBLE_DEVICES.";
        }
    } catch (const std::exception& error) {
        finding.text = fmt::format("A step in bfloat16 failed. {}", error.what());
        finding.fix = "Set REINS_KERNELS=libtorch, which uses none of Reins's own CUDA kernels.";
    }
    return {finding};
}

std::vector<Finding> try_all_reduce(const Machine& machine, double seconds) {
    if (machine.seat) {
        return {{"all-reduce",
                 fmt::format("Not tried under {}. Run this once, with no launcher.", machine.seat->launcher),
                 Finding::Level::Skipped}};
    }
    const bool on_gpus = !machine.gpus.empty();
    const int64_t ranks = on_gpus ? std::ssize(machine.gpus) : 2;
    const int64_t examples = std::max<int64_t>(8, ranks);
    const std::string where =
        fmt::format("{} across {}", on_gpus ? "NCCL" : "Gloo", counted(ranks, on_gpus ? "GPU" : "CPU rank"));
    Finding sum{.name = "all-reduce", .figures = {{"backend", on_gpus ? "nccl" : "gloo"}, {"ranks", ranks}}};
    std::vector<Finding> findings;
    const double began = steady_seconds();
    try {
        const SharedStep shared =
            share_step(trial_document(on_gpus ? "cuda" : "cpu", ranks, examples), began + seconds);
        // Only a rank on a GPU loads NCCL.
        findings.push_back({.name = "nccl",
                            .text = on_gpus ? shared.nccl : "Not loaded, with no GPU.",
                            .level = on_gpus ? Finding::Level::Ok : Finding::Level::Skipped,
                            .figures = {{"version", on_gpus ? Json(shared.nccl) : Json()}}});
        const double alone = share_step(trial_document("cpu", 1, examples), began + seconds).gradient_norm;
        const double difference = std::abs(shared.gradient_norm - alone) / alone;
        sum.figures["relative_difference"] = number_to_json(difference);
        sum.text = fmt::format("{} summed a gradient. Its norm is {:.6g}, and {:.6g} on one CPU rank.", where,
                               shared.gradient_norm, alone);
        if (!(difference <= kGradientTolerance)) sum.level = Finding::Level::Error;
    } catch (const std::exception& error) {
        sum.text = fmt::format("{} failed. {}", where, error.what());
        sum.level = Finding::Level::Error;
    }
    if (sum.level == Finding::Level::Error) sum.fix = all_reduce_advice(on_gpus);
    sum.figures["seconds"] = steady_seconds() - began;
    findings.push_back(std::move(sum));
    return findings;
}

}  // namespace reins
