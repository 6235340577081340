// Other runs plotted together with the shown run: their metrics and settings, kept up to date.
#pragma once

#include <QObject>
#include <memory>
#include <vector>

#include "app/backend/host.h"
#include "app/curves/metric_history.h"
#include "base/json/json.h"

namespace reins::app {

class RunReader;

struct RunToOverlay {
    Host host;
    QString folder;
    QString name;
};

// A configuration's values as strings, by dotted key, in file order.
using FlatSettings = std::vector<std::pair<QString, QString>>;
FlatSettings flatten_config(const Json& config);
FlatSettings flat_settings(const QString& config_text);

class OverlaidRun : public QObject {
public:
    OverlaidRun(RunToOverlay source, int style_index);
    ~OverlaidRun() override;

    RunToOverlay source;
    const int style_index;  // picks its colour and marker; stable as other runs are added and removed
    RunReader* const reader;
    MetricHistory history;
    FlatSettings settings;
    bool is_loading = true;
    QString problem;  // why it cannot be read; empty if it can
};

class OverlaidRuns : public QObject {
    Q_OBJECT

public:
    // Runs that are already overlaid are not read again.
    void show(const std::vector<RunToOverlay>& requested);
    const std::vector<std::unique_ptr<OverlaidRun>>& runs() const { return runs_; }

signals:
    // The set of runs or their settings changed, or a run's history was reset.
    void restarted();
    void extended();

private:
    void add(const RunToOverlay& source);

    std::vector<std::unique_ptr<OverlaidRun>> runs_;
};

}  // namespace reins::app
