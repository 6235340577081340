#include "cli/control.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>

#include <thread>

#include "contract/problem.h"
#include "contract/process.h"
#include "contract/protocol.h"

namespace reins {
namespace {

constexpr std::chrono::milliseconds kLookAgain(20);

}  // namespace

Status command_run(const RunFolder& run, const std::string& command,
                   const std::function<bool(const Status&)>& done) {
    Status status = run.read_status();
    if (has_ended(status.state)) {
        throw InputError("", fmt::format("The run is not live; it has {}.", to_string(status.state)),
                         "`reins resume` starts it again.");
    }
    if (status.diagnosis && process_state(status.pid) == ProcessState::Suspended)
        throw std::runtime_error(status.diagnosis->text);
    // A supervisor whose socket was removed makes another, and names it in its status.
    constexpr int most_tries = 150;
    Descriptor socket;
    for (int tries = 1;; ++tries) {
        socket = Descriptor(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
        sockaddr_un address{.sun_family = AF_UNIX};
        status.socket.copy(address.sun_path, sizeof address.sun_path - 1);
        if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) break;
        const int cause = errno;
        std::this_thread::sleep_for(kLookAgain);
        status = run.read_status();
        if (has_ended(status.state)) return status;
        if (cause == ENOENT && tries < most_tries) continue;
        throw std::runtime_error(
            fmt::format("Cannot reach the run at {}: {}. Run this on the machine and as the user that "
                        "started it; SIGTERM to process {} also saves and stops it.",
                        status.socket, std::strerror(cause), status.pid));
    }

    LineConnection connection(std::move(socket));
    connection.send(protocol::command(command));
    while (const std::optional<Json> message = connection.receive()) {
        if (message->at("type") != "reply") continue;
        if (message->at("ok") == true || has_ended(run.read_status().state)) break;
        throw InputError("", message->at("error"), "");
    }
    // The supervisor stores its status before it replies.
    for (status = run.read_status(); !has_ended(status.state) && !done(status); status = run.read_status()) {
        std::this_thread::sleep_for(kLookAgain);
    }
    return status;
}

void wait_for_exit(int pid) {
    while (process_state(pid) != ProcessState::Gone) std::this_thread::sleep_for(kLookAgain);
}

}  // namespace reins
