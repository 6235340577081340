// Runs another program and waits for it to exit.
#pragma once

#include <string>
#include <vector>

namespace reins {

// A null-terminated array for exec. The pointers point into `argv`.
std::vector<char*> exec_argv(std::vector<std::string>& argv);

// This process's environment as "NAME=VALUE" strings, overridden by `changes`.
std::vector<std::string> environment_with(const std::vector<std::string>& changes);

struct ChildResult {
    int start_error = 0;  // errno, if it could not be started
    bool succeeded = false;
    std::string output;
};

enum class ChildOutput {
    Captured,            // stdout is captured, and stderr is inherited
    CapturedWithStderr,  // both are captured
    Forwarded,           // both go to this process's stderr
};

// Looks up argv[0] on the PATH. The child's stdin is /dev/null.
ChildResult run_child(std::vector<std::string> argv, ChildOutput output,
                      std::vector<std::string> variables = environment_with({}));

}  // namespace reins
