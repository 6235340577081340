// Runs another program to its end.
#pragma once

#include <string>
#include <vector>

namespace reins {

// As exec takes them. They point into `words`.
std::vector<char*> exec_words(std::vector<std::string>& words);

// This process's variables, each as "NAME=VALUE", with `changes` in place of those of their names.
std::vector<std::string> environment_with(const std::vector<std::string>& changes);

struct ChildResult {
    int start_error = 0;  // errno, if it could not be started
    bool succeeded = false;
    std::string output;
};

enum class ChildOutput {
    Kept,            // its standard output; its messages go to ours
    KeptWithErrors,  // both
    Shown,           // both go to our standard error
};

// The first word is looked for on the PATH. It gets no input.
ChildResult run_child(std::vector<std::string> words, ChildOutput output,
                      std::vector<std::string> variables = environment_with({}));

}  // namespace reins
