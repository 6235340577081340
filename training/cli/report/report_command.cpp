// `reins report`: writes one HTML page about some runs.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <memory>

#include "base/files/permissions.h"
#include "base/problem.h"
#include "cli/report/report_page.h"
#include "cli/subcommands.h"

namespace reins {
namespace {

constexpr size_t kMaxReportedRuns = 100;

struct ReportFlags {
    std::vector<std::string> runs;
    std::string out;
    bool prints_runs = false;
    bool reads_runs = false;
};

void check_report_size(size_t runs) {
    if (runs == 0) throw InputError("", "No run was named.", "As in: reins report RUN RUN --out report.html");
    if (runs > kMaxReportedRuns) {
        throw InputError("", fmt::format("A report holds at most {} runs, not {}.", kMaxReportedRuns, runs),
                         "Choose fewer runs.");
    }
}

// The suffix also keeps a slip, such as a run's file as the last argument, from being overwritten.
void check_report_file(const fs::path& out) {
    if (out.extension() != ".html" && out.extension() != ".htm")
        throw InputError("--out", "The report needs a file whose name ends in .html.",
                         "As in: --out report.html");
    if (const fs::path folder = fs::absolute(out).parent_path(); !fs::is_directory(folder))
        throw InputError("--out", "There is no folder " + folder.string() + ".",
                         "Create it, or choose another.");
    if (fs::is_directory(out)) throw InputError("--out", out.string() + " is a folder.", "Name a file.");
}

std::vector<ReportedRun> reported_runs_from_input() {
    std::vector<ReportedRun> runs;
    for (std::string line; std::getline(std::cin, line);) {
        std::optional<ReportedRun> run = parse_reply<ReportedRun>(line);
        if (!run)
            throw InputError("", "A host's part of the report cannot be read.", "Update Reins on that host.");
        runs.push_back(std::move(*run));
    }
    return runs;
}

int report_command(const ReportFlags& flags) {
    if (!flags.prints_runs) check_report_file(flags.out);
    std::vector<fs::path> folders;
    for (const std::string& name : flags.runs) {
        const fs::path folder = RunFolder::open(name).root();
        if (std::ranges::count(folders, folder) == 0) folders.push_back(folder);
    }
    std::vector<ReportedRun> runs =
        flags.reads_runs ? reported_runs_from_input() : std::vector<ReportedRun>();
    check_report_size(runs.size() + folders.size());
    for (const fs::path& folder : folders) runs.push_back(read_reported_run(RunFolder(folder)));
    if (flags.prints_runs) {
        for (const ReportedRun& run : runs) std::cout << to_line(run);
        return 0;
    }
    write_file_atomically(flags.out, report_page(runs));
    restrict_like(flags.out, folders);
    std::cout << fs::absolute(flags.out).string() << '\n';
    return 0;
}

}  // namespace

void add_report_command(CLI::App& app, std::function<int()>& chosen) {
    const auto flags = std::make_shared<ReportFlags>();
    CLI::App* command = app.add_subcommand("report", "Write one HTML page that compares runs");
    command->callback([&chosen, flags] { chosen = [flags] { return report_command(*flags); }; });
    command->add_option("RUN", flags->runs, "Runs' folders, or their names in the runs folder");
    command->add_option("--out", flags->out, "The file to write, such as report.html");
    // The window collects each host's runs with --json, and writes the page on this machine with --stdin.
    command->add_flag("--json", flags->prints_runs)->group("");
    command->add_flag("--stdin", flags->reads_runs)->group("");
}

}  // namespace reins
