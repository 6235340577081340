// `reins samples`: search, export, rising phrases, and the window's sample service.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <memory>

#include "analysis/samples/rows.h"
#include "analysis/samples/sample_csv.h"
#include "analysis/samples/service.h"
#include "assets/models/planned_model.h"
#include "base/problem.h"
#include "cli/commands/sample_flags.h"
#include "cli/subcommands.h"
#include "control/runs/run_setup.h"

namespace reins {
namespace {

struct SamplesFlags {
    std::string run;
    SampleQueryFlags query;
    std::string format = "jsonl";
    bool rising = false;
    std::optional<std::string> early;
    std::optional<std::string> late;
    bool serve = false;
};

Tokenizer policy_tokenizer(const RunFolder& run) {
    const PlannedModels models = pinned_models(run);
    if (!models.contains("policy")) throw InputError("", "The run's manifest names no policy.", "");
    return Tokenizer(fetch_policy_tokenizer(models));
}

void print_rising(const SamplesFlags& flags, index::SampleIndex& samples) {
    Json request = flags.query.request();
    request["ask"] = index::RisingRequest::kAsk;
    if (flags.early) request["early"] = range_from_flag("--early", *flags.early);
    if (flags.late) request["late"] = range_from_flag("--late", *flags.late);
    index::RisingReply found;
    flags.query.with_full_index(
        samples, [&] { index::RequestHandler(samples, {}).handle(request, false).get_to(found); });
    if (!found.early || !found.late) {
        std::cerr << "There is nothing to compare: that needs samples from both an early and a late step.\n";
        return;
    }
    const auto steps = [](const index::StepWindow& window) {
        return fmt::format("{} to {}", window.first_step, window.last_step);
    };
    std::cerr << fmt::format("{} between steps {} and steps {}.\n",
                             found.phrases.empty() ? "Nothing has risen" : "Risen", steps(*found.early),
                             steps(*found.late));
    for (const index::RisingPhrase& phrase : found.phrases) std::cout << to_line(phrase);
}

void print_samples(const SamplesFlags& flags, index::SampleIndex& samples) {
    const index::SampleNumbers chosen = flags.query.choose(samples);
    const index::Summary& summary = samples.catalog().summary();
    const bool as_csv = flags.format == "csv";
    if (as_csv) std::cout << index::csv_header(summary);
    try {
        for (const index::SampleNumber sample : chosen)
            std::cout << (as_csv ? index::csv_line(summary, index::sample_row(samples, sample, 0))
                                 : samples.line(sample) + '\n');
    } catch (const index::SamplesChanged&) {
        samples.revalidate();
        throw;
    }
}

int samples_command(const SamplesFlags& flags) {
    const RunFolder run = RunFolder::open(flags.run);
    if (flags.serve) {
        index::serve_samples(run, [&] { return policy_tokenizer(run); });
        return 0;
    }
    index::SampleIndex samples(run);
    if (flags.rising) {
        print_rising(flags, samples);
    } else {
        print_samples(flags, samples);
    }
    if (!std::cout.flush()) throw std::runtime_error("Cannot write to standard output.");
    return 0;
}

}  // namespace

void add_samples_command(CLI::App& app, std::function<int()>& chosen) {
    const auto flags = std::make_shared<SamplesFlags>();
    CLI::App* command = add_run_command(
        app, chosen, "samples", "Search a run's samples, and print or export them", flags, samples_command);
    flags->query.add_flags(*command);
    command->add_option("--format", flags->format, "JSON Lines, or CSV for a spreadsheet")
        ->check(CLI::IsMember({"jsonl", "csv"}));
    CLI::Option* rising =
        command->add_flag("--rising", flags->rising, "Print the phrases that have become more common");
    for (const char* other : {"--format", "--sort", "--descending", "--rows", "--every"})
        rising->excludes(other);
    command->add_option("--early", flags->early, "The baseline steps for --rising")
        ->type_name("RANGE")
        ->needs(rising);
    command->add_option("--late", flags->late, "The steps that --rising compares with the baseline")
        ->type_name("RANGE")
        ->needs(rising);
    command->add_flag("--serve", flags->serve, "Serve requests on standard input; used by the window");
    command->parse_complete_callback([command, flags] {
        if (flags->serve && command->parse_order().size() > 2)
            throw InputError("--serve", "It cannot be combined with other flags.",
                             "Put the filter in each request.");
    });
}

}  // namespace reins
