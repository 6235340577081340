#include "control/remote/ssh_failures.h"

#include <fmt/format.h>

namespace reins {
namespace {

// The last line, with a full stop.
std::string last_error_line(std::string errors) {
    errors.erase(errors.find_last_not_of(" .\r\n") + 1);
    return errors.empty() ? "It did not say why." : errors.substr(errors.rfind('\n') + 1) + '.';
}

HostFailure failure_of_ssh(const std::string& name, const std::string& errors) {
    const auto contains = [&](const char* text) { return errors.find(text) != std::string::npos; };
    if (contains("HOST IDENTIFICATION HAS CHANGED") || contains("REVOKED HOST KEY")) {
        return {
            kHostUnusable,
            fmt::format("The key of {0} is not the one that ssh trusts, so another machine may be "
                        "impersonating it. Ask its administrator; `ssh {0}` in a terminal gives the details.",
                        name)};
    }
    if (contains("Host key verification failed")) {
        return {kHostUnusable,
                fmt::format("ssh does not know the key of {0} yet. Run `ssh {0}` in a terminal "
                            "once, check the fingerprint and accept it. Then try again.",
                            name)};
    }
    if (contains("Permission denied (") || contains("Too many authentication failures")) {
        return {kHostUnusable,
                fmt::format("{0} accepted none of your keys, and Reins cannot type a password. Load your key "
                            "with `ssh-add`, or install it with `ssh-copy-id {0}`. Then try again.",
                            name)};
    }
    if (contains("bad configuration option") || contains("Bad owner or permissions") ||
        contains("open user config file")) {
        return {kHostUnusable, fmt::format("ssh refuses its configuration. {} Fix it, and try again.",
                                           last_error_line(errors))};
    }
    return {kHostUnreachable, fmt::format("{0} cannot be reached. {1} Check that `ssh {0}` works.", name,
                                          last_error_line(errors))};
}

}  // namespace

HostFailure connection_failure(const SavedHost& host, int status, const std::string& errors) {
    if (status == kSshFailed) return failure_of_ssh(host.name, errors);
    if (status == kHostLacksReins) {
        return {
            kHostUnusable,
            fmt::format("{} has no `reins` {}. Install the backend there, or correct the host's path to it.",
                        host.name, host.program.empty() ? "on its PATH" : "at " + host.program)};
    }
    return {kHostUnusable,
            fmt::format("`reins` did not start on {0} (exit status {1}). {2} Check that `ssh {0} "
                        "reins --version` works.",
                        host.name, status, last_error_line(errors))};
}

}  // namespace reins
