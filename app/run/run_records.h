// A run's records in the form that the window keeps.
#pragma once

#include <QString>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "app/curves/series.h"

namespace reins::app {

struct MetricColumn {
    std::string name;
    Series series;
};

// Records of metrics, by column.
struct MetricBatch {
    std::vector<MetricColumn> columns;
    std::optional<int> last_step;  // empty if there is no record
};

// A column of a sample's row, or a field that a reward added.
struct SampleColumn {
    QString name;
    QString text;  // a chat by its turns, and any other list or object as JSON
    bool is_scalar = true;
    std::optional<double> number;
    QString reward;  // that added it, as "<reward>/<field>"
};

struct PassText {
    QString prompt;
    QString response;
};

// Where a sample's response comes from: the policy, or the data as an example or one side of a pair.
enum class Origin { Generated, Example, Chosen, Rejected };

// A sample without its per-token lists, which are most of its record.
struct Sample {
    QString id;
    int step = 0;
    bool held_out = false;
    int rank = 0;
    QString prompt;
    QString response;
    QString finish;
    std::optional<double> reward;
    std::optional<double> kl;
    std::optional<double> advantage;
    std::vector<std::pair<QString, std::optional<double>>> rewards;
    int pass = 0;
    std::optional<int> length;  // of the response, in tokens
    QString user_message;       // a chat's last
    std::optional<PassText> other_pass;
    std::vector<SampleColumn> columns;  // without the passes' texts
    QString set;                        // one of eval.sets; else empty
    int group = 0;
    int64_t row = 0;     // of the data
    int64_t place = -1;  // among the run's samples, if the sample service told it
    Origin origin = Origin::Generated;
    std::optional<double> margin;  // of its pair
    std::optional<double> loss;    // of an example

    bool is_of_pair() const { return origin == Origin::Chosen || origin == Origin::Rejected; }

    // What tells its prompt from others: every chat begins with the same template.
    const QString& prompt_gist() const { return user_message.isEmpty() ? prompt : user_message; }
};

struct RunEvent {
    double time = 0;
    int step = 0;
    QString type;
    QString text;
    QString state;                // that the run entered
    int restart = 0;              // its number, if it tells of an automatic one
    int pruned = -1;              // the step of the checkpoint that was deleted
    QString setting;              // that an alert says to change, or that has changed
    QString metric;               // that shows an alert
    std::optional<double> value;  // the setting's new one
    std::optional<int> since;     // the step at which an alert's sign began
};

struct RecordBatch {
    MetricBatch metrics;
    std::vector<RunEvent> events;
};

}  // namespace reins::app
