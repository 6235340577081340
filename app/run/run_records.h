// The window's in-memory types for a run's metrics, samples and events.
#pragma once

#include <QString>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "app/conversation/conversation.h"
#include "app/curves/series.h"

namespace reins::app {

struct MetricColumn {
    std::string name;
    Series series;
};

// Metric records, stored by column.
struct MetricBatch {
    std::vector<MetricColumn> columns;
    std::optional<int> last_step;  // empty if there is no record
};

// A column of a sample's row, or a field that a reward added.
struct SampleColumn {
    QString name;
    QString text;  // a chat as one line per turn; any other list or object as JSON
    bool is_scalar = true;
    std::optional<double> number;
    QString reward;  // the reward that added this column, if it is named "<reward>/<field>"
};

struct PassText {
    QString prompt;
    QString response;
};

// Where a sample's response comes from: the policy, an SFT example, or one side of a preference pair.
enum class Origin { Generated, Example, Chosen, Rejected };

// A sample without its per-token lists, which are most of its record.
struct Sample {
    QString id;
    int step = 0;
    bool is_eval = false;
    int rank = 0;
    QString prompt;
    QString response;  // an episode's transcript
    QString finish;
    std::optional<double> reward;
    std::optional<double> kl;
    std::optional<double> advantage;
    std::vector<std::pair<QString, std::optional<double>>> rewards;
    int pass = 0;
    std::optional<int> length;  // of the response, in tokens
    QString user_message;       // the last user message of a chat
    std::optional<PassText> other_pass;
    std::vector<SampleColumn> columns;  // without the passes' texts
    QString set;                        // one of eval.sets; else empty
    int group = 0;
    int64_t row = 0;       // index in the dataset
    int64_t ordinal = -1;  // index among the run's samples; -1 unless from the sample service
    Origin origin = Origin::Generated;
    std::optional<double> margin;  // of its pair
    std::optional<double> loss;    // of an example
    int turn_count = 0;            // the policy's turns; 0 unless it is an episode
    int call_count = 0;
    SharedConversation conversation;  // of an episode whose row was not truncated

    bool is_in_pair() const { return origin == Origin::Chosen || origin == Origin::Rejected; }

    std::optional<double> named_reward(const QString& name) const {
        for (const auto& [own, value] : rewards) {
            if (own == name) return value;
        }
        return std::nullopt;
    }

    // The text that distinguishes this prompt from others, since every chat begins with the same template.
    const QString& prompt_gist() const { return user_message.isEmpty() ? prompt : user_message; }
};

struct RunEvent {
    double time = 0;
    int step = 0;
    QString type;
    QString text;
    QString state;                // the state that the run entered
    int restart = 0;              // number of the automatic restart, if this event reports one
    int pruned = -1;              // the step of the checkpoint that was deleted
    QString setting;              // the setting that changed, or that an alert suggests changing
    QString metric;               // the metric that triggered an alert
    std::optional<double> value;  // the setting's new value
    QString rule;                 // the rule that raised an alert, such as "kl_runaway"
    std::optional<int> since;     // the step at which an alert's symptom began
    QString reward;               // the reward whose weight changed
};

struct RecordBatch {
    MetricBatch metrics;
    std::vector<RunEvent> events;
};

}  // namespace reins::app
