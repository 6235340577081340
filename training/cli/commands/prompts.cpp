// `reins prompts`: each training prompt's history and class, or the chosen prompts as a dataset.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <iostream>
#include <memory>
#include <set>

#include "analysis/prompts/ledger.h"
#include "assets/datasets/original_rows.h"
#include "base/counting.h"
#include "base/problem.h"
#include "cli/commands/sample_flags.h"
#include "cli/subcommands.h"

namespace reins {
namespace {

struct PromptsFlags {
    std::string run;
    index::SolvedChoice solved;
    std::vector<std::string> classes;
    std::string search;
    std::vector<int64_t> rows;
    std::string sort = "row";
    bool descending = false;
    size_t limit = INT32_MAX;
    std::string format = "jsonl";
};

template <typename Enum>
CLI::IsMember one_of_enum() {
    const auto names = enum_names(Enum());
    return CLI::IsMember(std::vector<std::string>(names.begin(), names.end()));
}

void print_ledger_summary(const index::LedgerReply& ledger) {
    if (ledger.since_step > 0)
        std::cerr << fmt::format("The data changed after step {}, so only later steps count.\n",
                                 ledger.since_step);
    if (ledger.total == 0) {
        std::cerr << "The run has no training samples.\n";
        return;
    }
    const index::SolvedRule& rule = ledger.rule;
    std::vector<std::string> counts;
    for (const auto& [name, count] : ledger.counts) {
        if (count > 0) counts.push_back(fmt::format(", {} {}", count, name));
    }
    std::cerr << fmt::format("A sample is solved if {} {} {}{}. The run has {}{}.\n", rule.subject(),
                             rule.comparison(), rule.threshold,
                             rule.origin.empty() ? "" : " (" + rule.origin + ")",
                             counted(ledger.total, "prompt"), fmt::join(counts, ""));
}

std::vector<int64_t> chosen_prompts(const PromptsFlags& flags, const index::LedgerReply& ledger) {
    if (!ledger.has_rows && (!flags.rows.empty() || flags.format == "dataset")) {
        throw InputError(flags.rows.empty() ? "--format" : "--rows",
                         "Reins only watched this run, so it does not know the rows of its data.",
                         "Choose prompts with --class or --search, and print them as JSON Lines.");
    }
    std::vector<int64_t> ids = ledger.ids;
    const std::set<int64_t> rows(flags.rows.begin(), flags.rows.end());
    if (!rows.empty()) std::erase_if(ids, [&](int64_t id) { return !rows.contains(id); });
    if (ids.size() < rows.size()) {
        std::cerr << fmt::format(
            "warning: {} of the {} in --rows have no training samples, or do not match.\n",
            rows.size() - ids.size(), counted(std::ssize(rows), "row"));
    }
    ids.resize(std::min(ids.size(), flags.limit));
    return ids;
}

void print_histories(index::Ledger& ledger, const index::SolvedRule& rule, std::span<const int64_t> ids) {
    constexpr size_t per_batch = 1000;
    for (size_t start = 0; start < ids.size(); start += per_batch) {
        const auto batch = ids.subspan(start, std::min(per_batch, ids.size() - start));
        const index::HistoriesRequest request{.solved = {rule.reward, rule.threshold},
                                              .ids = {batch.begin(), batch.end()},
                                              .bins = INT32_MAX,
                                              .max_chars = 0};
        for (const index::LedgerPrompt& prompt : ledger.histories(request).prompts)
            std::cout << to_line(prompt);
    }
}

int prompts_command(const PromptsFlags& flags) {
    if (!std::isfinite(flags.solved.threshold.value_or(0)))
        throw InputError("--threshold", "It is not a finite number.", "Pass one such as 0.5.");
    const RunFolder run = RunFolder::open(flags.run);
    auto request = Json{{"classes", flags.classes}, {"sort", flags.sort}}.get<index::LedgerRequest>();
    request.solved = flags.solved;
    request.search = flags.search;
    request.descending = flags.descending;

    index::SampleIndex samples(run);
    index::Selector selector(samples);
    index::Ledger ledger(samples, selector);
    index::LedgerReply listed;
    SampleQueryFlags().with_full_index(samples, [&] { listed = ledger.list(request); });
    const std::vector<int64_t> ids = chosen_prompts(flags, listed);
    print_ledger_summary(listed);
    if (flags.format == "dataset") {
        visit_original_rows(run, {ids.begin(), ids.end()},
                            [](const Json& row) { std::cout << to_line(row); });
    } else {
        // The catalog stays as it was listed, and the values that the histories need are loaded.
        print_histories(ledger, listed.rule, ids);
    }
    if (!std::cout.flush()) throw std::runtime_error("Cannot write to standard output.");
    return 0;
}

}  // namespace

void add_prompts_command(CLI::App& app, std::function<int()>& chosen) {
    const auto flags = std::make_shared<PromptsFlags>();
    CLI::App* command = add_run_command(app, chosen, "prompts",
                                        "Print each training prompt's rewards over time, or export prompts",
                                        flags, prompts_command);
    command->add_option("--reward", flags->solved.reward,
                        "The reward that decides whether a sample is solved: its name, or total");
    command->add_option("--threshold", flags->solved.threshold,
                        "The lowest reward, highest loss or margin to beat that counts as solved");
    command->add_option("--class", flags->classes, "Only prompts of this class. Can be repeated")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(one_of_enum<index::PromptClass>());
    command->add_option("--search", flags->search, "Text in the prompt, in any letter case");
    command->add_option("--rows", flags->rows, "Only these rows of the data, as in 3,17. Can be repeated")
        ->type_name("ROWS")
        ->delimiter(',')
        ->allow_extra_args(false);
    command->add_option("--sort", flags->sort, "The order")->check(one_of_enum<index::LedgerSort>());
    command->add_flag("--descending", flags->descending, "Sort in descending order");
    command->add_option("--limit", flags->limit, "At most this many prompts")
        ->check(CLI::Range(0, INT32_MAX));
    command
        ->add_option("--format", flags->format,
                     "JSON Lines of histories, or a dataset: the original rows, which data.train can read")
        ->check(CLI::IsMember({"jsonl", "dataset"}));
}

}  // namespace reins
