// A run's records in the form that the window keeps.
#pragma once

#include <QString>
#include <optional>
#include <utility>
#include <vector>

namespace reins::app {

struct StepMetrics {
    int step = 0;
    std::vector<std::pair<QString, double>> values;
};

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
};

struct RunEvent {
    double time = 0;
    int step = 0;
    QString type;
    QString text;
};

struct RecordBatch {
    std::vector<StepMetrics> metrics;
    std::vector<Sample> samples;
    std::vector<RunEvent> events;
};

}  // namespace reins::app
