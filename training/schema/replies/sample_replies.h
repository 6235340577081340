// The replies and notices of the sample service, `reins samples --serve`.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schema/replies/reply.h"

namespace reins::index {

// What makes a sample good: a high reward, a high margin or a low loss.
enum class Measure { Reward, Margin, Loss };

constexpr auto enum_names(Measure /*measure*/) {
    return std::array{"reward", "margin", "loss"};
}

struct ColumnFacts {
    std::string name;
    int64_t samples = 0;
    bool is_scalar = true;
    std::optional<std::vector<std::string>> values;  // empty if there are many values, or long ones
};

struct ReportedLines {
    int64_t count = 0;
    std::vector<int64_t> first;  // numbered from 1
};

// What the indexed samples of a run contain, and how far indexing has come.
struct SampleFacts {
    int64_t samples = 0;
    int64_t eval_samples = 0;
    std::optional<int> first_step;
    std::optional<int> last_step;
    bool indexing = false;
    int64_t indexed_bytes = 0;
    int64_t file_bytes = 0;
    bool has_generations = false;
    bool has_examples = false;
    bool has_pairs = false;
    bool has_passes = false;
    bool has_rewards = false;
    bool has_kl = false;
    bool has_lengths = false;
    Measure measure = Measure::Reward;
    std::vector<std::string> sets;
    std::vector<std::string> finishes;
    std::vector<std::string> rewards;
    int ranks = 0;
    std::vector<ColumnFacts> columns;
    ReportedLines damaged;
    ReportedLines repaired;
    int64_t torn_bytes = 0;
    bool has_episodes = false;
    std::vector<std::string> tools;     // that have answered a call
    std::vector<std::string> failures;  // the kinds that have occurred

    int64_t percent_indexed() const { return file_bytes > 0 ? 100 * indexed_bytes / file_bytes : 0; }
};

enum class NoticeKind { Grew, Progress, Rewound };

constexpr auto enum_names(NoticeKind /*kind*/) {
    return std::array{"grew", "progress", "rewound"};
}

// The fields that say what a line of output is, unless it is a successful reply.
struct ServiceLine {
    std::optional<NoticeKind> notice;
    bool superseded = false;
    std::string error;
};
REINS_REPLY(ServiceLine);

struct Notice {
    NoticeKind kind = NoticeKind::Grew;
    SampleFacts summary;
};
REINS_REPLY(Notice);

// The service ends every successful reply with these fields. A reply has them as a member if the window reads
// them.
struct IndexProgress {
    int64_t samples = 0;
    bool indexing = false;
};
REINS_REPLY(IndexProgress);

// A row is a stored record without its tokens, followed by these fields. Rows stay Json, since a record may
// have any other fields too. A missing row is null.
struct RowFields {
    std::string gist;      // the prompt, or a chat's last user message
    int64_t ordinal = -1;  // index among the run's samples
    std::optional<int> length;
    std::string kind;  // "generated", "example", "chosen" or "rejected"
    std::string prompt_key;
    bool truncated = false;
    int turn_count = 0;  // the policy's turns; 0 unless the sample is an episode
    int call_count = 0;

    bool is_generated() const { return kind == "generated"; }
};
REINS_REPLY(RowFields);

struct FactsReply {
    SampleFacts summary;
    IndexProgress progress;
};
REINS_REPLY(FactsReply);

struct PageReply {
    int64_t total = 0;
    int64_t offset = 0;
    std::vector<Json> rows;
    std::vector<std::optional<int64_t>> located;  // empty for a sample that does not match
    IndexProgress progress;
};
REINS_REPLY(PageReply);

// In this reply and the next two, `steps` are the first steps of bins that are `width` steps wide.
struct MatchRateReply {
    int width = 1;
    std::vector<int> steps;
    std::vector<int64_t> matching;
    std::vector<int64_t> samples;
    int64_t total = 0;  // the sum of `matching`
};
REINS_REPLY(MatchRateReply);

struct DistributionReply {
    Measure measure = Measure::Reward;
    int width = 1;
    std::vector<int> steps;
    double low = 0;
    double high = 0;
    std::vector<std::vector<int64_t>> counts;  // [steps, levels]; the levels divide `low` to `high` evenly
    std::vector<double> min, p10, p25, p50, p75, p90, max;
    IndexProgress progress;
};
REINS_REPLY(DistributionReply);

struct SplitSeries {
    std::vector<int> steps;
    std::vector<double> means;
};

struct ValueSplit {
    std::string value;
    ByName<SplitSeries> series;  // by metric
};

struct SplitsReply {
    int width = 1;
    std::vector<ValueSplit> values;
    int64_t without = 0;  // samples that have no value in the column
};
REINS_REPLY(SplitsReply);

struct SampleReply {
    std::vector<Json> group;  // includes this sample
    Json partner;
    Json other_pass;
    std::optional<std::vector<std::string>> token_texts;
    std::string why_no_tokens;
    Json record;
    Json tokens;
};
REINS_REPLY(SampleReply);

struct RowWithPartner {
    Json row;
    Json partner;
};

struct ExtremesReply {
    Measure measure = Measure::Reward;
    std::optional<RowWithPartner> best;
    std::optional<RowWithPartner> worst;
};
REINS_REPLY(ExtremesReply);

struct ListedPrompt {
    int64_t samples = 0;
    int first_step = 0;
    int last_step = 0;
    std::optional<double> first_reward;
    std::optional<double> last_reward;
    std::string key;  // identifies the same prompt across runs
    Json prompt;
    std::string gist;
    bool truncated = false;
    std::optional<std::string> set;
    Json row;  // index in the dataset
};

struct PromptsReply {
    int64_t total = 0;
    std::vector<ListedPrompt> prompts;
};
REINS_REPLY(PromptsReply);

struct ListedPair {
    std::string key;
    Json a;
    Json b;
};

struct PairsReply {
    int64_t total = 0;
    std::vector<ListedPair> pairs;
};
REINS_REPLY(PairsReply);

struct RisingPhrase {
    std::string text;
    double early = 0;  // fractions of the responses that contain the phrase
    double late = 0;
    std::optional<double> reward_with;
    std::optional<double> reward_without;
    std::string example;  // a sample's id
};
REINS_REPLY(RisingPhrase);

struct StepWindow {
    int first_step = 0;
    int last_step = 0;
    int64_t samples = 0;
    int64_t read = 0;
};

struct RisingReply {
    std::vector<RisingPhrase> phrases;  // the greatest rise first
    std::optional<StepWindow> early;    // both are empty unless both have samples
    std::optional<StepWindow> late;
};
REINS_REPLY(RisingReply);

}  // namespace reins::index
