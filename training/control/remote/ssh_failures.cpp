#include "control/remote/ssh_failures.h"

#include <fmt/format.h>

namespace reins {
namespace {

// The last line, with a full stop.
std::string last_words(std::string said) {
    said.erase(said.find_last_not_of(" .\r\n") + 1);
    return said.empty() ? "It did not say why." : said.substr(said.rfind('\n') + 1) + '.';
}

HostFailure failure_of_ssh(const std::string& name, const std::string& said) {
    const auto says = [&](const char* words) { return said.find(words) != std::string::npos; };
    if (says("HOST IDENTIFICATION HAS CHANGED") || says("REVOKED HOST KEY")) {
        return {kHostUnusable,
                fmt::format("The key of {0} is not the one that ssh trusts, so another machine may be in its "
                            "place. Ask its administrator; `ssh {0}` in a terminal gives the details.",
                            name)};
    }
    if (says("Host key verification failed")) {
        return {kHostUnusable,
                fmt::format("ssh does not know the key of {0} yet. Run `ssh {0}` in a terminal "
                            "once, check the fingerprint and accept it. Then try again.",
                            name)};
    }
    if (says("Permission denied (") || says("Too many authentication failures")) {
        return {kHostUnusable,
                fmt::format("{0} accepted none of your keys, and Reins cannot type a password. Load your key "
                            "with `ssh-add`, or install it with `ssh-copy-id {0}`. Then try again.",
                            name)};
    }
    if (says("bad configuration option") || says("Bad owner or permissions") ||
        says("open user config file")) {
        return {kHostUnusable,
                fmt::format("ssh refuses its configuration. {} Mend it, and try again.", last_words(said))};
    }
    return {kHostUnreachable,
            fmt::format("{0} cannot be reached. {1} See whether `ssh {0}` works.", name, last_words(said))};
}

}  // namespace

HostFailure failure_to_greet(const SavedHost& host, int status, const std::string& said) {
    if (status == kSshFailed) return failure_of_ssh(host.name, said);
    if (status == kNoSshHere) return {kHostUnusable, "This machine has no `ssh`. Install openssh-client."};
    if (status == kNoBackendThere) {
        return {
            kHostUnusable,
            fmt::format("{} has no `reins` {}. Install the backend there, or give the host the right path.",
                        host.name, host.program.empty() ? "on its PATH" : "at " + host.program)};
    }
    if (said.find("There is no command remote") != std::string::npos) {
        return {kHostUnusable,
                fmt::format("The Reins on {} is too old for remote runs. Install Reins {} there.", host.name,
                            REINS_VERSION)};
    }
    return {kHostUnusable,
            fmt::format("`reins` did not start on {0} (exit status {1}). {2} See whether `ssh {0} "
                        "reins --version` works.",
                        host.name, status, last_words(said))};
}

}  // namespace reins
