// `reins tag`: shows, adds and removes a run's tags.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <memory>

#include "base/problem.h"
#include "cli/subcommands.h"
#include "schema/run/run_summary.h"

namespace reins {
namespace {

struct TagFlags {
    std::string run;
    std::vector<std::string> added;
    std::vector<std::string> removed;
};

int tag_command(const TagFlags& flags) {
    const RunFolder run = RunFolder::open(flags.run);
    RunLabel label = read_label(run);
    const std::vector<std::string> before = label.tags;
    for (const std::string& tag : flags.removed) std::erase(label.tags, tag);
    for (const std::string& tag : flags.added) {
        if (tag.empty() || std::ranges::any_of(tag, [](unsigned char c) { return c <= ' ' || c == ','; })) {
            throw InputError("TAG", fmt::format("The tag \"{}\" is empty, or has a space or a comma.", tag),
                             "Use one word for each tag, such as long-context.");
        }
        if (std::ranges::count(label.tags, tag) == 0) label.tags.push_back(tag);
    }
    if (label.tags != before) store_label(run, label);
    for (const std::string& tag : label.tags) std::cout << tag << '\n';
    return 0;
}

}  // namespace

void add_tag_command(CLI::App& app, std::function<int()>& chosen) {
    const auto flags = std::make_shared<TagFlags>();
    CLI::App* command =
        add_run_command(app, chosen, "tag", "Show a run's tags, or add and remove some", flags, tag_command);
    command->add_option("TAG", flags->added, "Tags to add, each one word");
    command->add_option("--remove", flags->removed, "A tag to remove. Can be repeated")
        ->allow_extra_args(false);
}

}  // namespace reins
