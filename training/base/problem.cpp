#include "base/problem.h"

#include <algorithm>
#include <cctype>
#include <iostream>
#include <numeric>

#include "base/files/files.h"

namespace reins {
namespace {

std::string describe_all(const std::vector<Problem>& problems) {
    std::string text;
    for (const Problem& problem : problems) text += (text.empty() ? "" : "\n") + describe(problem);
    return text;
}

size_t edit_distance(std::string_view a, std::string_view b) {
    const auto lower = [](char c) { return std::tolower(static_cast<unsigned char>(c)); };
    std::vector<size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (size_t i = 0; i < a.size(); ++i) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b.size(); ++j) {
            const size_t replaced = diagonal + (lower(a[i]) == lower(b[j]) ? 0 : 1);
            diagonal = row[j + 1];
            row[j + 1] = std::min({replaced, row[j] + 1, diagonal + 1});
        }
    }
    return row.back();
}

}  // namespace

std::string describe(const Problem& problem) {
    return (problem.key.empty() ? "" : problem.key + ": ") + problem.message +
           (problem.fix.empty() ? "" : " " + problem.fix);
}

std::string describe_with_level(const Problem& problem) {
    return (problem.level == Problem::Level::Error ? "error: " : "warning: ") +
           with_real_paths(describe(problem));
}

bool has_errors(const std::vector<Problem>& problems) {
    return std::ranges::any_of(problems, [](const Problem& p) { return p.level == Problem::Level::Error; });
}

InputError::InputError(std::vector<Problem> problems)
    : std::runtime_error(describe_all(problems)), problems_(std::move(problems)) {}

InputError::InputError(std::string key, std::string message, std::string fix)
    : InputError(std::vector<Problem>{{std::move(key), std::move(message), std::move(fix)}}) {}

int exit_status_of(const std::function<int()>& program) {
    try {
        return program();
    } catch (const InputError& error) {
        for (const Problem& problem : error.problems()) std::cerr << describe_with_level(problem) << '\n';
        return kInvalidInputStatus;
    } catch (const std::exception& error) {
        std::cerr << "error: " << with_real_paths(error.what()) << '\n';
        return 1;
    }
}

std::string nearest(std::string_view word, const std::vector<std::string>& candidates) {
    std::string best;
    size_t best_distance = (word.size() < 5 ? 1 : std::max<size_t>(2, word.size() / 3)) + 1;
    for (const std::string& candidate : candidates) {
        const size_t distance = edit_distance(word, candidate);
        if (distance < best_distance) {
            best_distance = distance;
            best = candidate;
        }
    }
    return best;
}

}  // namespace reins
