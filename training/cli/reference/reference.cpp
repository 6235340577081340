// Generates the reference pages from the tables of settings, metrics and commands.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "cli/commands.h"
#include "cli/installation.h"
#include "schema/config/config_schema.h"
#include "schema/records/metrics.h"
#include "schema/settings/foreign_names.h"
#include "schema/settings/settings.h"

namespace reins {
namespace {

std::string table_cell(std::string_view text) {
    std::string cell;
    for (const char c : text) cell += c == '|' ? "\\|" : std::string(1, c);
    return cell;
}

std::string defaults_of(const Setting& setting) {
    if (setting.is(kRequired)) return "required";
    std::string text = fmt::format("`{}`", setting.default_value.dump());
    for (const auto& [algorithm, value] : setting.algorithm_defaults.items())
        text += fmt::format(", {} `{}`", algorithm, value.dump());
    return text;
}

void print_foreign_names() {
    std::cout
        << "\n## Names in other trainers\n\nThe form's search knows these names, and so does the error for "
           "an unknown setting.\n\n| trainer | name | in Reins | difference |\n| --- | --- | --- | --- |\n";
    for (const ForeignName& row : foreign_names()) {
        std::cout << fmt::format("| {} | `{}` | {} | {} |\n", row.library, row.name,
                                 row.key.empty() ? "none" : "`" + row.key + "`", table_cell(row.difference));
    }
}

void print_settings() {
    std::cout << "# Settings\n\nThis page is the output of `reins reference settings`. "
                 "[Commands](commands.md#configurations) shows how to write a configuration.\n";
    std::string section;
    for (const Setting& setting : settings()) {
        if (std::exchange(section, setting.section()) != setting.section()) {
            std::cout << fmt::format(
                "\n## {}\n\n| key | default | accepts | meaning |\n| --- | --- | --- | --- |\n", section);
        }
        std::cout << fmt::format(
            "| `{}` | {} | {}{} | {}{}{} |\n", setting.key, defaults_of(setting), setting.expectation(),
            setting.unit.empty() ? "" : " (" + setting.unit + ")",
            setting.only_for.empty() ? "" : fmt::format("For `{}`. ", fmt::join(setting.only_for, "`, `")),
            table_cell(setting.help), setting.is(kFixed) ? " Cannot change on resume." : "");
    }
    print_foreign_names();
}

void print_metrics() {
    std::cout
        << "# Metrics\n\nThis page is the output of `reins reference metrics`. Each reward also has its "
           "own mean, `reward/<name>`, and, if there are several rewards, its standard deviation, "
           "`spread/<name>`. The reward, KL, entropy, response, episode and tool metrics are also reported "
           "for eval "
           "prompts with the prefix `eval/`, as are an offline algorithm's loss and preference metrics. "
           "A named eval set uses the prefix `eval/<set>/`. With several samples per prompt there is "
           "also `eval/pass@k`. Each tool has its own `tools/calls/<name>`, `tools/failures/<name>` and "
           "`tools/seconds/<name>`, with `step` for an agent, and `unknown` for a name that is no tool's.\n\n"
           "| name | unit | meaning | healthy |\n| --- | --- | --- | --- |\n";
    for (const Metric& metric : metrics()) {
        std::cout << fmt::format("| `{}` | {} | {} | {} |\n", metric.name, metric.unit,
                                 table_cell(metric.meaning), metric.healthy);
    }
}

}  // namespace

int reference_command(const std::string& page, const CommandSpec& program) {
    if (page == "settings") print_settings();
    if (page == "metrics") print_metrics();
    if (page == "schema") std::cout << to_pretty(config_schema());
    if (page == "man") std::cout << man_page(program);
    if (page == "bash") std::cout << bash_completion(program);
    if (page == "zsh") std::cout << zsh_completion(program);
    return 0;
}

}  // namespace reins
