// `reins --host NAME download`, and the internal `reins send` that it starts on the host.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <memory>

#include "base/problem.h"
#include "cli/subcommands.h"
#include "cli/terminal.h"
#include "control/download/receiver.h"
#include "control/download/sender.h"
#include "control/remote/host_call.h"

namespace reins {
namespace {

struct DownloadFlags {
    DownloadSource source;
    std::optional<std::string> out;
    int timeout_seconds = 600;
    bool json = false;
};

void print_download_update(Terminal& terminal, const DownloadUpdate& update, bool is_new_state) {
    if (update.state == DownloadState::Copying)
        return terminal.show(
            Download{fs::path(update.out).filename(), update.done_bytes, update.total_bytes});
    if (update.state == DownloadState::Reconnecting && is_new_state)
        terminal.print_line("The link dropped. Reconnecting.");
    if (update.state != DownloadState::Done) return;
    terminal.print_line(fmt::format("Downloaded {}, as of step {}.{}", format_bytes(update.total_bytes),
                                    update.step, update.is_live ? " The run continues on the host." : ""));
    std::cout << update.out << '\n';
}

int download_command(const std::string& host_name, const DownloadFlags& flags) {
    if (host_name.empty()) {
        throw InputError(
            "--host", "A download needs the host that has the run.",
            "Write `reins --host NAME download RUN`. For a run on this machine, use `reins export`.");
    }
    if (flags.out && flags.out->empty())
        throw InputError("--out", "The folder's name is empty.", "Pass a folder, or omit --out.");
    DownloadSource source = flags.source;
    source.is_model = source.is_model || source.merge || source.adapter_only;
    Terminal terminal;
    DownloadState state = DownloadState::Preparing;
    return with_host(host_name, [&](const SavedHost& host) {
        return receive_download({host, source, flags.out, std::chrono::seconds(flags.timeout_seconds)},
                                [&](const DownloadUpdate& update) {
                                    if (flags.json) {
                                        std::cout << to_line(update) << std::flush;
                                    } else {
                                        print_download_update(
                                            terminal, update,
                                            std::exchange(state, update.state) != update.state);
                                    }
                                });
    });
}

void add_download_source(CLI::App& command, DownloadSource& source) {
    command.add_option("SOURCE", source.run, "A run on the host. RUN@STEP or RUN@best names its model")
        ->required();
    command.add_flag("--model", source.is_model, "Download the run's model, as `reins export` writes it");
    command.add_flag("--merge", source.merge, "For a LoRA run, a full model with the adapter merged in");
    command.add_flag("--adapter-only", source.adapter_only, "For a LoRA run, only the adapter")
        ->excludes("--merge");
}

}  // namespace

void add_download_commands(CLI::App& app, std::function<int()>& chosen) {
    const auto flags = std::make_shared<DownloadFlags>();
    CLI::App* download =
        app.add_subcommand("download", "With --host, copy a run or its model to this machine");
    add_download_source(*download, flags->source);
    download->add_option(
        "--out", flags->out,
        "A new or empty folder; by default in the runs folder, or for a model in this folder");
    download
        ->add_option("--timeout", flags->timeout_seconds,
                     "How many seconds to keep reconnecting after the link drops; by default 600")
        ->check(CLI::NonNegativeNumber);
    download->add_flag("--json", flags->json, "Print the progress as JSON Lines");
    download->callback([&app, &chosen, flags] {
        chosen = [&app, flags] {
            return download_command(app.get_option("--host")->as<std::string>(), *flags);
        };
    });

    CLI::App* send = app.add_subcommand("send", "")->group("");
    add_download_source(*send, flags->source);
    send->callback([&chosen, flags] {
        chosen = [flags] {
            send_download(flags->source);
            return 0;
        };
    });
}

}  // namespace reins
