#include "base/process/subprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "base/files/files.h"

namespace reins {

std::vector<char*> exec_argv(std::vector<std::string>& argv) {
    std::vector<char*> pointers(argv.size() + 1);
    for (size_t i = 0; i < argv.size(); ++i) pointers[i] = argv[i].data();
    return pointers;
}

std::vector<std::string> environment_with(const std::vector<std::string>& changes) {
    std::vector<std::string> variables = changes;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text(*entry);
        const auto replaces = [name = text.substr(0, text.find('=') + 1)](const std::string& change) {
            return change.starts_with(name);
        };
        if (std::ranges::none_of(changes, replaces)) variables.emplace_back(text);
    }
    return variables;
}

ChildResult run_child(std::vector<std::string> argv, ChildOutput output, std::vector<std::string> variables) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0)
        throw std::system_error(errno, std::generic_category(), "Cannot start " + argv.front());
    const Descriptor read_end(ends[0]);
    Descriptor write_end(ends[1]);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(
        &actions, output == ChildOutput::Forwarded ? STDERR_FILENO : write_end.get(), STDOUT_FILENO);
    if (output == ChildOutput::CapturedWithStderr)
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    pid_t child = 0;
    ChildResult result;
    result.start_error = ::posix_spawnp(&child, argv.front().c_str(), &actions, nullptr,
                                        exec_argv(argv).data(), exec_argv(variables).data());
    posix_spawn_file_actions_destroy(&actions);
    if (result.start_error != 0) return result;

    write_end = {};
    std::array<char, 4096> block{};
    for (ssize_t got = 1; got > 0 || (got < 0 && errno == EINTR);) {
        got = ::read(read_end.get(), block.data(), block.size());
        if (got > 0) result.output.append(block.data(), got);
    }
    // If SIGCHLD is ignored, no exit status is available. That counts as success.
    int status = 0;
    while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    result.succeeded = status == 0;
    return result;
}

}  // namespace reins
