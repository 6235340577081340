// `reins check`: prints the preflight results, as text or JSON.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "base/counting.h"
#include "cli/commands.h"
#include "cli/fetch.h"
#include "control/preflight/preflight.h"
#include "control/runs/run_setup.h"
#include "schema/config/fix.h"
#include "schema/records/status.h"

namespace reins {
namespace {

Json as_json(const Problem& problem) {
    return {{"level", problem.level == Problem::Level::Error ? "error" : "warning"},
            {"key", problem.key},
            {"message", problem.message},
            {"fix", problem.fix},
            {"set", fix_of(problem)}};
}

Json as_json(const BatchSummary& batch) {
    return {{"samples_per_step", batch.samples_per_step},
            {"samples_per_rank", batch.samples_per_rank},
            {"samples_per_update", batch.samples_per_update},
            {"updates_per_step", batch.updates_per_step},
            {"samples_per_pass", batch.samples_per_pass},
            {"accumulation", batch.accumulation},
            {"text", batch.text}};
}

Json as_json(const MemoryEstimate& memory) {
    const MemoryParts& parts = memory.parts;
    Json fits = Json::array();
    for (const MemoryFit& fit : memory.fits)
        fits.push_back({{"label", fit.label}, {"set", fit.changes}, {"per_rank_bytes", fit.per_rank_bytes}});
    return {{"per_rank_bytes", parts.total()},
            {"available_bytes", memory.available_bytes},
            {"usable_bytes", memory.usable_bytes},
            {"parts",
             {{"weights", parts.weights},
              {"optimizer", parts.optimizer},
              {"activations", parts.activations},
              {"kv_cache", parts.kv_cache},
              {"logits", parts.logits},
              {"other", parts.other}}},
            {"peaks", {{"generation", parts.generation_peak}, {"update", parts.update_peak}}},
            {"fits", fits},
            {"assumes_limits", memory.assumes_limits}};
}

Json as_json(const DiskEstimate& disk) {
    return {{"checkpoints_bytes", disk.checkpoints_bytes},
            {"samples_bytes", disk.samples_bytes},
            {"free_bytes", disk.free_bytes ? Json(*disk.free_bytes) : Json()}};
}

Json as_json(const Preview& preview) {
    Json rows = Json::array();
    for (const Preview::Row& row : preview.rows)
        rows.push_back({{"prompt", row.prompt}, {"tokens", row.tokens}, {"responses", row.responses}});
    const Histogram histogram = preview.untruncated.histogram();
    return {{"rows", rows},
            {"row_count", preview.row_count},
            {"limit", preview.limit},
            {"cut", preview.truncated},
            {"left_out", preview.skipped},
            {"histogram", {{"width", histogram.width}, {"counts", histogram.counts}}}};
}

Json as_json(const Preflight& result) {
    const auto if_known = [](const auto& estimate) { return estimate ? as_json(*estimate) : Json(); };
    Json problems = Json::array();
    for (const Problem& problem : result.plan.problems) problems.push_back(as_json(problem));
    const Json no_memory = {{"per_rank_bytes", 0}, {"available_bytes", nullptr}, {"usable_bytes", nullptr},
                            {"parts", nullptr},    {"peaks", nullptr},           {"fits", nullptr}};
    return {{"ok", !has_errors(result.plan.problems)},
            {"problems", problems},
            {"batch", if_known(result.batch)},
            {"memory", result.memory ? as_json(*result.memory) : no_memory},
            {"plan", result.memory ? Json(result.plan.budget) : Json()},
            {"disk", if_known(result.disk)},
            {"preview", if_known(result.preview)}};
}

// The problem's fix as --set flags, quoted for a shell.
std::string as_set_flags(const Problem& problem) {
    std::string flags;
    for (const std::string& assignment : problem.assignments) {
        std::string quoted;
        for (const char c : assignment) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
        const bool is_plain = assignment.find_first_of("\"[{") == std::string::npos;
        flags += fmt::format(" --set {0}{1}{0}", is_plain ? "" : "'", quoted);
    }
    return flags;
}

void print_memory(const MemoryEstimate& memory, bool with_fits) {
    const MemoryParts& parts = memory.parts;
    std::vector<std::string> shown;
    for (const auto& [name, bytes] : {std::pair{"weights", parts.weights},
                                      {"optimizer", parts.optimizer},
                                      {"activations", parts.activations},
                                      {"KV cache", parts.kv_cache},
                                      {"logits", parts.logits},
                                      {"other", parts.other}}) {
        if (bytes > 0) shown.push_back(fmt::format("{} {}", name, format_bytes(bytes)));
    }
    std::cout << fmt::format(
        "Memory: {}, of {}{}.{}\n", fmt::join(shown, ", "), format_bytes(memory.usable_bytes),
        memory.usable_bytes < memory.available_bytes
            ? fmt::format(" ({:.0f}% of the GPU)", 100 * kUsableGpuFraction)
            : "",
        memory.assumes_limits ? " This assumes that every row has the maximum length." : "");
    if (parts.generation_peak > 0) {
        std::cout << fmt::format(
            "  The peak is {} in generation, and {} in the update, which reuses the KV cache's memory.\n",
            format_bytes(parts.generation_peak), format_bytes(parts.update_peak));
    }
    for (const MemoryFit& fit : with_fits ? memory.fits : std::vector<MemoryFit>()) {
        std::cout << fmt::format("  {:>8}  {}:{}\n", format_bytes(fit.per_rank_bytes), fit.label,
                                 as_set_flags(with_fix({}, fit.changes)));
    }
}

void print_budget(const TokenBudget& budget, std::optional<int> micro) {
    const std::string micro_batch =
        micro ? counted(*micro, "sample") : fmt::format("{} tokens", fmt::group_digits(budget.pass_tokens));
    const std::string kv_cache_text =
        fmt::format(", and a KV cache of up to {} tokens", fmt::group_digits(budget.cache_tokens));
    std::cout << fmt::format("Plan: forward passes of up to {}{}.\n", micro_batch,
                             budget.cache_tokens > 0 ? kv_cache_text : "");
}

void print_preview(const Preview& preview) {
    std::cout << fmt::format(
        "Data: {} rows of {:.0f} tokens on average and {} at most. The limit is {}: {} truncated, {} "
        "skipped.\n",
        preview.row_count, preview.untruncated.mean(), preview.untruncated.longest(), preview.limit,
        preview.truncated, preview.skipped);
    if (preview.rows.empty()) return;
    constexpr size_t max_bytes = 300;
    const Preview::Row& row = preview.rows.front();
    std::string text = row.prompt + (row.responses.empty() ? "" : row.responses.front());
    if (text.size() > max_bytes)
        text = text.substr(0, max_bytes / 2) + " ... " + text.substr(text.size() - max_bytes / 2);
    std::cout << "  First row: " << to_line(text);
}

void print_estimates(const Preflight& result, bool for_other_hardware) {
    const Config config = typed_config(result.plan.config);
    const BatchSummary& batch = result.batch.value();
    const MemoryEstimate& memory = result.memory.value();
    const DiskEstimate& disk = result.disk.value();
    const char* unit = config.algorithm.spec().reads_pairs()  ? "pairs"
                       : config.algorithm.spec().is_offline() ? "examples"
                                                              : "samples";
    std::cout << fmt::format(
        "{}: {} steps of {} {}, each with {} update{} of up to {} {}.\n"
        "Ranks: {} ({}, {}), each with about {} of memory.\n"
        "Batch: {}\n",
        for_other_hardware ? "Planned" : "Ready to train", config.steps, batch.samples_per_step, unit,
        batch.updates_per_step, batch.updates_per_step == 1 ? "" : "s", batch.samples_per_update, unit,
        result.plan.devices.size(), config.devices.type, config.policy.precision,
        format_bytes(result.memory_per_rank), batch.text);
    print_budget(result.plan.budget, config.batch.micro);
    print_memory(memory, for_other_hardware || result.memory_per_rank > memory.usable_bytes / 4 * 3);
    std::cout << fmt::format("Disk: checkpoints up to {}, samples up to {}{}.\n",
                             format_bytes(disk.checkpoints_bytes), format_bytes(disk.samples_bytes),
                             disk.free_bytes ? ", of " + format_bytes(*disk.free_bytes) + " free" : "");
    if (result.preview) print_preview(*result.preview);
}

Preflight run_check(const ConfigSource& source, const CheckFlags& flags) {
    PreflightOptions options{.explains = true, .on_download = download_bar()};
    if (flags.hardware) {
        options.target_machine = parse_machine(*flags.hardware);
    } else {
        options.folder = flags.out ? fs::path(*flags.out) : runs_folder();
        options.calls_rewards = !flags.quick;
    }
    Preflight result = preflight(flags.quick ? source.load() : source.load_to_run(), {}, options);
    if (const auto obstacle = flags.out ? new_run_folder_problem(*flags.out) : std::nullopt)
        result.plan.problems.push_back(*obstacle);
    return result;
}

}  // namespace

int check_command(const ConfigSource& source, const CheckFlags& flags, bool in_json) {
    Preflight result;
    try {
        result = run_check(source, flags);
    } catch (const InputError& error) {
        result.plan.problems = error.problems();
    }
    const bool ok = !has_errors(result.plan.problems);
    if (in_json) {
        std::cout << to_line(as_json(result));
        return ok ? 0 : 2;
    }
    for (const Problem& problem : result.plan.problems) {
        std::cerr << describe_with_level(problem) << '\n';
        if (!problem.assignments.empty()) std::cerr << "  To fix it:" << as_set_flags(problem) << '\n';
    }
    if (ok) print_estimates(result, flags.hardware.has_value());
    return ok ? 0 : 2;
}

}  // namespace reins
