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

    std::string key;      // the dotted setting, such as "rewards[0].model"; empty if no setting is the cause
    std::string message;  // a complete sentence
    std::string fix;      // a complete sentence
    Level level = Level::Error;
    // The setting changes that fix the problem, if known. Each is "KEY=JSON", as for --set.
    std::vector<std::string> assignments = {};
};

// "key: message fix"
std::string describe(const Problem& problem);
// "error: key: message fix", or the same with "warning: ".
std::string describe_with_level(const Problem& problem);
bool has_errors(const std::vector<Problem>& problems);

inline constexpr int kInvalidInputStatus = 2;

// Invalid input. The programs exit with kInvalidInputStatus on it.
class InputError : public std::runtime_error {
public:
    explicit InputError(std::vector<Problem> problems);
    // File readers leave `key` empty; the caller that knows the setting fills it in.
    InputError(std::string key, std::string message, std::string fix);

    const std::vector<Problem>& problems() const { return problems_; }

private:
    std::vector<Problem> problems_;
};

// Runs `work`, and sets `key` on any problem it throws that has no key yet.
template <typename Work>
auto with_setting_key(const std::string& key, Work work) {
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

// For main(): runs `program` and prints what it throws. Returns 2 for invalid input and 1 for other failures.
int exit_status_of(const std::function<int()>& program);

// The candidate that `word` is most likely a misspelling of, or "" if none is close.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace reins
