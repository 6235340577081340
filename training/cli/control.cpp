#include "cli/control.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "base/json/json_lines.h"
#include "base/problem.h"
#include "base/process/process.h"
#include "base/sockets/unix_socket.h"
#include "schema/messages/socket_messages.h"
#include "schema/run/lock_holder.h"
#include "schema/run/watched_run.h"

namespace reins {
namespace {

constexpr std::chrono::milliseconds kControlPollInterval(20);

// Both senders return once the supervisor's stored status reflects the command, or the run has ended.
void send_by_socket(const RunFolder& run, Status status, const std::string& command, const Json& settings) {
    // If its socket was removed, the supervisor creates a new one and names it in its status.
    constexpr int max_tries = 150;
    Descriptor socket;
    for (int tries = 1;; ++tries) {
        socket = connect_unix(status.socket, true);
        if (socket) break;
        const int cause = errno;
        std::this_thread::sleep_for(kControlPollInterval);
        status = run.read_status();
        if (has_ended(status.state)) return;
        if (cause == ENOENT && tries < max_tries) continue;
        throw std::runtime_error(
            fmt::format("Cannot reach the run at {}: {}. Run this on the machine and as the user that "
                        "started it; SIGTERM to process {} also saves and stops it.",
                        status.socket, std::strerror(cause), status.pid));
    }

    LineConnection connection(std::move(socket));
    connection.send(protocol::to_json(protocol::Command{command, settings}));
    while (const std::optional<Json> json = connection.receive()) {
        const std::optional<protocol::Message> message = protocol::message_from_json(*json);
        const auto* reply = message ? std::get_if<protocol::Reply>(&*message) : nullptr;
        if (reply == nullptr) continue;
        if (reply->error.empty() || has_ended(run.read_status().state)) break;
        throw InputError("", reply->error, "");
    }
}

void send_by_file(const RunFolder& run, const Status& status, const std::string& command,
                  const Json& settings) {
    if (status.pending == "stop" && (command == "pause" || command == "resume"))
        throw InputError("", "The run is stopping.", "");
    const fs::path file = command_file(run, command);
    if (settings.is_null()) {
        open_file(file, O_WRONLY | O_CREAT);
    } else {
        write_file_atomically(file, to_line(settings));
    }
    if (fs::exists(run.status()) && std::ranges::count(requested_commands(run), command) == 0 &&
        fs::remove(file))
        throw InputError("", "The run is another user's.", "Run this as the user that started it.");
    while (fs::exists(file) && !has_ended(run.read_status().state)) {
        std::this_thread::sleep_for(kControlPollInterval);
        refresh_folder(run.access_path());
    }
    if (std::error_code ignored; !run.is_locked()) fs::remove(file, ignored);
}

}  // namespace

Status command_run(const RunFolder& folder, const std::string& command,
                   const std::function<bool(const Status&)>& done, const Json& settings) {
    refuse_if_watched(folder);
    const RunFolder run = folder.anchored();
    Status status = run.read_status();
    if (has_ended(status.state)) {
        throw InputError("", fmt::format("The run is not live; it has {}.", to_string(status.state)),
                         "`reins resume` starts it again.");
    }
    if (status.socket.empty() || !is_supervised_here(run)) {
        send_by_file(run, status, command, settings);
    } else if (status.diagnosis && process_state(status.pid) == ProcessState::Suspended) {
        throw std::runtime_error(status.diagnosis->text);
    } else {
        send_by_socket(run, status, command, settings);
    }
    for (status = run.read_status(); !has_ended(status.state) && !done(status); status = run.read_status()) {
        std::this_thread::sleep_for(kControlPollInterval);
        refresh_folder(run.access_path());
    }
    if (!is_supervised_here(run)) {
        // The lock is released only after the ranks have exited.
        while (has_ended(run.read_status().state) && run.is_locked())
            std::this_thread::sleep_for(kControlPollInterval);
        status.pid = 0;
    }
    return status;
}

void wait_for_exit(int pid) {
    while (process_state(pid) != ProcessState::Gone) std::this_thread::sleep_for(kControlPollInterval);
}

}  // namespace reins
