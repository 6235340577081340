// The ledger of prompts: the lines of `reins prompts`, and the sample service's requests for them.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schema/replies/sample_replies.h"

namespace reins::index {

enum class PromptClass { AlwaysSolved, NeverSolved, Learned, Forgotten, Mixed, SeenOnce, Unscored };

constexpr auto enum_names(PromptClass /*prompt_class*/) {
    return std::array{"always_solved", "never_solved", "learned", "forgotten",
                      "mixed",         "seen_once",    "unscored"};
}

inline constexpr size_t kPromptClasses = enum_names(PromptClass()).size();

enum class LedgerSort { Row, Class, Change, First, Last, Solved, Visits };

constexpr auto enum_names(LedgerSort /*sort*/) {
    return std::array{"row", "class", "change", "first", "last", "solved", "visits"};
}

// The user's part of a SolvedRule. The ledger chooses what is unset.
struct SolvedChoice {
    std::optional<std::string> reward;
    std::optional<double> threshold;

    bool operator==(const SolvedChoice&) const = default;
};

// Decides whether a sample solved its prompt.
struct SolvedRule {
    Measure measure = Measure::Reward;
    std::string reward;  // a reward's name; empty for the weighted sum
    double threshold = 0;
    std::string origin;  // of a threshold that the ledger chose, such as "the run's median"

    bool is_met_by(double value) const;
    // "the total reward", "the reward correct", "the loss" or "the margin"
    std::string subject() const;
    // "is at least", "is at most" or "is above"
    std::string comparison() const;
    bool operator==(const SolvedRule&) const = default;
};

// The scored samples of one prompt in one step.
struct Visit {
    int step = 0;
    int64_t samples = 0;
    int64_t solved = 0;
    double mean = 0;  // of the rule's measure, whose name is its key in a line
};

struct LedgerPrompt {
    int64_t id = 0;              // the row, if the run records rows
    std::optional<int64_t> row;  // a watched run records none
    PromptClass prompt_class = PromptClass::Unscored;
    bool excluded = false;  // by data.exclude_rows
    std::string prompt;
    std::string prompt_key;
    int64_t visits = 0;
    int64_t samples = 0;
    int64_t solved = 0;
    std::optional<double> first;  // the means of the first and the last visit
    std::optional<double> last;
    Measure measure = Measure::Reward;
    std::vector<Visit> history;
};
REINS_REPLY(LedgerPrompt);

struct LedgerReply {
    SolvedRule rule;
    ByName<int64_t> counts;    // by class, of the prompts that match the search
    std::vector<int64_t> ids;  // of all matching prompts, in order
    int64_t total = 0;         // prompts, with no filter
    bool has_rows = true;
    int since_step = 0;  // the data changed after this step, so earlier samples do not count
    // The ranges of all visits, so that histories can be drawn to one scale.
    int first_step = 0;
    int last_step = 0;
    double low = 0;
    double high = 0;
    IndexProgress progress;
};
REINS_REPLY(LedgerReply);

struct LedgerRequest {
    using Reply = LedgerReply;
    static constexpr const char* kAsk = "ledger";
    SolvedChoice solved;
    std::vector<PromptClass> classes;  // empty for all
    std::string search;                // in the prompt
    LedgerSort sort = LedgerSort::Row;
    bool descending = false;
};
REINS_REPLY(LedgerRequest);

struct HistoriesReply {
    std::vector<LedgerPrompt> prompts;  // without those that the run lacks
};
REINS_REPLY(HistoriesReply);

struct HistoriesRequest {
    using Reply = HistoriesReply;
    static constexpr const char* kAsk = "histories";
    SolvedChoice solved;
    std::vector<int64_t> ids;
    int64_t bins = 60;  // a longer history has its neighbouring visits merged
    int64_t max_chars = 300;
};
REINS_REPLY(HistoriesRequest);

}  // namespace reins::index
