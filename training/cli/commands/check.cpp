// `reins check`: prints the preflight results, as text or JSON.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <iostream>

#include "base/counting.h"
#include "base/text/utf8.h"
#include "cli/commands.h"
#include "cli/fetch.h"
#include "control/queue/run_checks.h"
#include "control/runs/run_setup.h"
#include "schema/config/fix.h"
#include "schema/records/status.h"

namespace reins {
namespace {

CheckReply check_reply(const CheckedRuns& checked) {
    CheckReply reply{.ok = !has_errors(checked.problems), .problems = checked.problems};
    if (checked.runs.empty()) return reply;
    const Preflight& first = checked.runs.front().result;
    reply.batch = first.batch;
    reply.memory = first.memory;
    if (first.memory) reply.plan = first.plan.budget;
    reply.disk = first.disk;
    reply.preview = first.preview;
    for (const CheckedRun& run : checked.runs) {
        if (const Json name = run.config.value("name", Json()); checked.runs.size() > 1 && name.is_string())
            reply.sweep.push_back(name.get<std::string>());
        for (const ParentRun& parent : run.parents) {
            // A live run's best checkpoint so far can be used at once.
            const bool can_start = parent.entry.empty() && parent.step == "best";
            if (!can_start && std::ranges::count(reply.waits_for, parent.name) == 0)
                reply.waits_for.push_back(parent.name);
        }
    }
    return reply;
}

// The problem's fix as --set flags, quoted for a shell.
std::string as_set_flags(const Problem& problem) {
    std::string flags;
    for (const std::string& assignment : problem.assignments) {
        std::string quoted;
        for (const char c : assignment) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
        const bool is_plain = std::ranges::all_of(assignment, [](unsigned char c) {
            return std::isalnum(c) != 0 ||
                   std::string_view("_.=+-").find(static_cast<char>(c)) != std::string_view::npos;
        });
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
        "Data: {} of {:.0f} tokens on average and {} at most. The limit is {}: {} truncated, {} "
        "skipped.\n",
        counted(preview.row_count, "row"), preview.lengths.mean, preview.lengths.longest, preview.limit,
        preview.truncated, preview.skipped);
    if (preview.rows.empty()) return;
    constexpr size_t half = 150;
    const Preview::Row& row = preview.rows.front();
    std::u32string text = to_code_points(row.prompt + (row.responses.empty() ? "" : row.responses.front()));
    if (text.size() > 2 * half) text.replace(half, text.size() - 2 * half, U" ... ");
    std::cout << "  First row: " << to_line(to_utf8(text));
}

void print_estimates(const Preflight& result, const CheckReply& reply, bool for_other_hardware) {
    if (!reply.sweep.empty()) {
        std::cout << fmt::format("Sweep: {} runs, for `reins queue add`. The estimates are for {}.\n",
                                 reply.sweep.size(), reply.sweep.front());
    }
    if (!reply.waits_for.empty()) {
        std::cout << fmt::format("Waits for: {}. The models are checked again when the run starts.\n",
                                 fmt::join(reply.waits_for, ", "));
    }
    const char* verdict =
        reply.sweep.empty() && reply.waits_for.empty() ? "Ready to train" : "Ready to queue";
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
        for_other_hardware ? "Planned" : verdict, config.steps, batch.samples_per_step, unit,
        batch.updates_per_step, batch.updates_per_step == 1 ? "" : "s", batch.samples_per_update, unit,
        result.plan.devices.size(), config.devices.type, config.policy.precision,
        format_bytes(result.memory_per_rank()), batch.text);
    print_budget(result.plan.budget, config.batch.micro);
    print_memory(memory, for_other_hardware || result.memory_per_rank() > memory.usable_bytes / 4 * 3);
    std::cout << fmt::format("Disk: checkpoints up to {}, samples up to {}{}.\n",
                             format_bytes(disk.checkpoints_bytes), format_bytes(disk.samples_bytes),
                             disk.free_bytes ? ", of " + format_bytes(*disk.free_bytes) + " free" : "");
    if (result.preview) print_preview(*result.preview);
}

CheckedRuns run_check(const ConfigSource& source, const CheckFlags& flags) {
    PreflightOptions options{.explains = true, .on_download = download_bar()};
    if (flags.hardware) {
        options.target_machine = parse_machine(*flags.hardware);
    } else {
        options.folder = flags.out ? fs::path(*flags.out) : runs_folder();
        options.calls_rewards = !flags.quick;
    }
    CheckedRuns checked =
        check_runs(expand_sweeps(flags.quick ? source.load() : source.load_to_run(), {}, {}), options);
    if (const auto obstacle = flags.out ? new_run_folder_problem(*flags.out) : std::nullopt)
        checked.problems.push_back(*obstacle);
    return checked;
}

}  // namespace

int check_command(const ConfigSource& source, const CheckFlags& flags, bool in_json) {
    CheckedRuns checked;
    try {
        checked = run_check(source, flags);
    } catch (const InputError& error) {
        checked.problems = error.problems();
    }
    const CheckReply reply = check_reply(checked);
    const bool ok = reply.ok;
    if (in_json) {
        std::cout << to_line(reply);
        return ok ? 0 : kInvalidInputStatus;
    }
    for (const Problem& problem : reply.problems) {
        std::cerr << describe_with_level(problem) << '\n';
        if (!problem.assignments.empty()) std::cerr << "  To fix it:" << as_set_flags(problem) << '\n';
    }
    if (ok) print_estimates(checked.runs.front().result, reply, flags.hardware.has_value());
    return ok ? 0 : kInvalidInputStatus;
}

}  // namespace reins
