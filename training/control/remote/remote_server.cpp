#include "control/remote/remote_server.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <iostream>

#include "assets/checkpoints/checkpoint.h"
#include "assets/checkpoints/retention.h"
#include "base/files/temporary_folder.h"
#include "base/json/json_limits.h"
#include "base/problem.h"
#include "base/process/subprocess.h"
#include "control/remote/copies.h"
#include "control/remote/ssh_link.h"
#include "control/runs/reward_sources.h"
#include "schema/config/config_file.h"
#include "schema/run/run_folder.h"

namespace reins {
namespace {

// The caller sends only what was requested, so this never consumes the command's input.
std::string read_from_caller(int64_t max_bytes) {
    // A link that died unnoticed must not keep a copy locked.
    constexpr int timeout_ms = 60000;
    std::string bytes(std::min<int64_t>(max_bytes, 1 << 16), '\0');
    pollfd input{STDIN_FILENO, POLLIN, 0};
    const ssize_t got = ::poll(&input, 1, timeout_ms) > 0 ? ::read(input.fd, bytes.data(), bytes.size()) : 0;
    if (got <= 0) throw std::runtime_error("The request is incomplete. Call this through `reins --host`.");
    bytes.resize(got);
    return bytes;
}

Json read_request() {
    std::string line;
    while (!line.ends_with('\n')) line += read_from_caller(INT64_MAX);
    Json request = json_or_discarded(line);
    if (!request.is_object())
        throw InputError("", "The request is not a JSON object.", "Use `reins --host`.");
    return request;
}

// A run's Python reward files, by setting. With "if_ended", empty for a live run, whose files cannot be
// replaced.
Json reward_files(const Json& request) {
    Json files = Json::object();
    try {
        const RunName name = split_run_name(request.at("rewards_of"));
        const RunFolder run = RunFolder::open(name.run);
        if (request.at("if_ended") == true && !has_ended(run.read_status().state)) return files;
        const Json& step = request.at("step");
        const std::optional<std::string> named =
            step.is_string() ? std::optional(step.get<std::string>()) : name.step;
        const Json config =
            request.at("of_checkpoint") == true
                ? Checkpoint(checkpoint_folder(run, resolve_checkpoint_step(run, named))).config()
                : read_json_file(run.config());
        for (const auto& [source, key] : source_keys(config)) {
            if (const Json* file = find_value(config, key + ".file"); file != nullptr && file->is_string())
                files[key + ".file"] = *file;
        }
    } catch (const InputError&) {
        return files;  // the command itself reports the error
    }
    return files;
}

void receive_copies(const Json& listed) {
    for (size_t number = 0; number < listed.size(); ++number) {
        const Json& entry = listed[number];
        const FileCopy copy{{}, entry.at("place").get<std::string>(), entry.at("size"), entry.at("sha256")};
        store_copy(copy, [&](int64_t from, const Descriptor& into, const fs::path& name) {
            std::cout << to_line({{"type", "want"}, {"copy", number}, {"from", from}}) << std::flush;
            for (int64_t left = copy.size - from; left > 0;) {
                const std::string bytes = read_from_caller(left);
                write_all(into, bytes, name);
                left -= std::ssize(bytes);
            }
        });
    }
}

int run_for_caller(std::vector<std::string> arguments) {
    const bool outlives_link = survives_disconnect(arguments.at(0), arguments.size() > 1 ? arguments[1] : "");
    arguments.insert(arguments.begin(), program_path("reins").string());
    std::signal(SIGCHLD, [](int) {});  // wakes the poll
    Subprocess command(std::move(arguments),
                       {.signal_reset = outlives_link ? SignalReset::None : SignalReset::Sigpipe});
    // Without a terminal no signal reports a dropped link, but standard output is closed.
    for (pollfd link{STDOUT_FILENO, 0, 0}; !outlives_link && !command.try_wait();) {
        if (::poll(&link, 1, 500) <= 0) continue;
        command.kill(SIGTERM);
        break;
    }
    const int status = command.wait();
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

int run_remote_server() {
    std::signal(SIGPIPE, SIG_IGN);
    std::cerr << kErrorsBegin;
    std::cout << '\n'
              << to_line({{"type", "reins-remote"},
                          {"protocol", kRemoteProtocol},
                          {"version", REINS_VERSION},
                          {"sends", true},
                          {"home", environment("HOME")},
                          {"copies", copies_folder().string()},
                          {"resources", resource_folder().string()}})
              << std::flush;
    Json request = read_request();
    if (request.contains("rewards_of")) {
        std::cout << to_line({{"type", "rewards"}, {"files", reward_files(request)}}) << std::flush;
        request = read_request();
    }
    receive_copies(request.at("copies"));

    std::optional<TemporaryFolder> config_folder;
    const auto write_config = [&](const Json& document) {
        const fs::path file =
            config_folder.emplace(fs::temp_directory_path() / "reins-remote-").path() / "config.json";
        write_file_atomically(file, to_pretty(document));
        return file.string();
    };
    std::vector<std::string> arguments;
    for (const Json& argument : request.at("arguments"))
        arguments.push_back(argument.is_object() ? write_config(argument) : argument.get<std::string>());
    std::cout << to_line({{"type", "ready"}}) << std::flush;
    return run_for_caller(std::move(arguments));
}

}  // namespace reins
