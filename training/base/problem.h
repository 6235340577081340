// What is wrong with the user's input: the setting, the cause and the fix.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace reins {

struct Problem {
    enum class Level { Error, Warning };

    std::string key;      // the dotted setting, such as "rewards[0].model"; empty if none is at fault
    std::string message;  // a whole sentence
    std::string fix;      // a whole sentence
    Level level = Level::Error;
    // Where a change of settings mends it: each "KEY=JSON", as --set takes it.
    std::vector<std::string> assignments = {};
};

// "key: message fix"
std::string describe(const Problem& problem);
// The same after "error: " or "warning: ".
std::string labelled(const Problem& problem);
bool has_errors(const std::vector<Problem>& problems);

// Refused input. The programs exit with status 2 on it.
class InputError : public std::runtime_error {
public:
    explicit InputError(std::vector<Problem> problems);
    // Readers leave `key` empty; the caller that knows the setting fills it in.
    InputError(std::string key, std::string message, std::string fix);

    const std::vector<Problem>& problems() const { return problems_; }

private:
    std::vector<Problem> problems_;
};

// Runs `work`, and puts `key` on the problems it throws that name no setting yet.
template <typename Work>
auto blaming(const std::string& key, Work work) {
    try {
        return work();
    } catch (const InputError& error) {
        std::vector<Problem> problems = error.problems();
        for (Problem& problem : problems) {
            if (problem.key.empty()) problem.key = key;
        }
        throw InputError(std::move(problems));
    }
}

// For main(): runs `program`, prints what it throws, and gives 2 for refused input and 1 for any other
// failure.
int exit_status_of(const std::function<int()>& program);

// The candidate that `word` is most likely a misspelling of, or "" if none is close.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace reins
