// `reins report`: writes one HTML page about some runs.
#include <fmt/format.h>

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <memory>
#include <sstream>

#include "assets/checkpoints/retention.h"
#include "base/problem.h"
#include "base/process/pipes.h"
#include "base/process/subprocess.h"
#include "cli/report/report_page.h"
#include "cli/subcommands.h"
#include "schema/hosts/host_paths.h"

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

std::vector<ReportedRun> parse_reported_runs(std::istream& lines) {
    std::vector<ReportedRun> runs;
    for (std::string line; std::getline(lines, line);) {
        std::optional<ReportedRun> run = parse_reply<ReportedRun>(line);
        if (!run)
            throw InputError("", "A host's part of the report cannot be read.", "Update Reins on that host.");
        runs.push_back(std::move(*run));
    }
    return runs;
}

void write_report(const std::vector<ReportedRun>& runs, const fs::path& out) {
    if (std::ranges::any_of(runs, &ReportedRun::is_private)) ::umask(S_IRWXG | S_IRWXO);
    write_file_atomically(out, report_page(runs));
    std::cout << fs::absolute(out).string() << '\n';
}

int report_command(const ReportFlags& flags) {
    if (!flags.prints_runs) check_report_file(flags.out);
    constexpr int whole_run = -1;
    std::vector<std::pair<fs::path, int>> named;
    for (const std::string& argument : flags.runs) {
        const RunName name = split_run_name(argument);
        const RunFolder run = RunFolder::open(name.run);
        const std::pair one(run.root(), name.step ? resolve_checkpoint_step(run, name.step) : whole_run);
        if (std::ranges::count(named, one) == 0) named.push_back(one);
    }
    std::vector<ReportedRun> runs =
        flags.reads_runs ? parse_reported_runs(std::cin) : std::vector<ReportedRun>();
    check_report_size(runs.size() + named.size());
    for (const auto& [folder, step] : named)
        runs.push_back(
            read_reported_run(RunFolder(folder), step == whole_run ? std::nullopt : std::optional(step)));
    if (flags.prints_runs) {
        for (const ReportedRun& run : runs) std::cout << to_line(run);
    } else {
        write_report(runs, flags.out);
    }
    return 0;
}

}  // namespace

std::optional<int> report_from_host(std::vector<std::string> arguments) {
    const auto flag = std::ranges::find_if(arguments, [](const std::string& argument) {
        return argument == "--out" || argument.starts_with("--out=");
    });
    if (flag == arguments.end() || (*flag == "--out" && flag + 1 == arguments.end())) return std::nullopt;
    const bool is_joined = *flag != "--out";
    const std::string out = is_joined ? flag->substr(flag->find('=') + 1) : flag[1];
    if (out.starts_with(kHostPrefix)) return std::nullopt;
    check_report_file(expand_home(out));
    *flag = "--json";
    if (!is_joined) arguments.erase(flag + 1);
    arguments.insert(arguments.begin(), program_path("reins").string());

    Pipe pipe = make_pipe();
    Subprocess collector(std::move(arguments), {.descriptors = {{STDOUT_FILENO, pipe.write_end.get()}}});
    pipe.write_end = {};
    std::string text;
    while (append_from(pipe.read_end.get(), text)) continue;
    if (const int status = collector.wait(); status != 0) return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
    std::istringstream lines(text);
    const std::vector<ReportedRun> runs = parse_reported_runs(lines);
    check_report_size(runs.size());
    write_report(runs, expand_home(out));
    return 0;
}

void add_report_command(CLI::App& app, std::function<int()>& chosen) {
    const auto flags = std::make_shared<ReportFlags>();
    CLI::App* command = app.add_subcommand("report", "Write one HTML page that compares runs");
    command->callback([&chosen, flags] { chosen = [flags] { return report_command(*flags); }; });
    command->add_option("RUN", flags->runs,
                        "Runs' folders or names. RUN@STEP or RUN@best reports a run up to that checkpoint");
    command->add_option("--out", flags->out, "The file to write, such as report.html");
    // The window collects each host's runs with --json, and writes the page on this machine with --stdin.
    command->add_flag("--json", flags->prints_runs)->group("");
    command->add_flag("--stdin", flags->reads_runs)->group("");
}

}  // namespace reins
