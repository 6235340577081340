// A run as the run list and the runs table know it. It is cheap to copy.
#pragma once

#include <QHash>
#include <QMap>
#include <QStringList>
#include <optional>
#include <vector>

#include "app/backend/host.h"
#include "schema/run/run_summary.h"

namespace reins::app {

struct RunAddress {
    Host host;
    QString folder;  // a path on that host

    bool operator==(const RunAddress&) const = default;
};

struct ListedRun {
    QString folder;
    Status status;
    Host host;
    QString title;  // empty unless it was renamed
    QString notes;
    std::vector<double> sparkline;
    bool elsewhere = false;  // outside its host's runs folder
    QStringList tags;
    QString sweep;
    QHash<QString, QString> settings;  // by dotted key
    QMap<QString, double> eval;        // of the last evaluation, by metric
    QString eval_metric;               // the one that ranks the run
    int eval_step = 0;
    std::optional<ForkOrigin> parent;
    double created = 0;
    QString error;  // why the folder cannot be read as a run
    bool is_run = true;
    QString eval_setup;  // runs with another one have results that are not comparable

    RunAddress address() const { return {host, folder}; }
    QString name() const { return title.isEmpty() ? folder.section('/', -1) : title; }
    QString model() const { return settings.value("policy.model"); }
};

ListedRun to_listed_run(const Host& host, RunSummary run);
void sort_newest_first(std::vector<ListedRun>& runs);

}  // namespace reins::app
