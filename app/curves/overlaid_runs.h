// The other runs whose curves are drawn with the shown run's: their metrics and settings, kept current.
#pragma once

#include <QObject>
#include <memory>
#include <vector>

#include "app/backend/host.h"
#include "app/curves/metric_history.h"

namespace reins::app {

class RunReader;

struct RunToOverlay {
    Host host;
    QString folder;
    QString name;
};

// A configuration's values as texts, by dotted key, in the file's order.
using FlatSettings = std::vector<std::pair<QString, QString>>;
FlatSettings flat_settings(const QString& config_text);

class OverlaidRun : public QObject {
public:
    OverlaidRun(RunToOverlay source, int place);
    ~OverlaidRun() override;

    RunToOverlay source;
    const int place;  // decides its colour and shape, and stays while others come and go
    RunReader* const reader;
    MetricHistory history;
    FlatSettings settings;
    bool is_loading = true;
    QString problem;  // why it cannot be read; empty if it can
};

class OverlaidRuns : public QObject {
    Q_OBJECT

public:
    // Those that are overlaid already are not read again.
    void show(const std::vector<RunToOverlay>& wanted);
    const std::vector<std::unique_ptr<OverlaidRun>>& runs() const { return runs_; }

signals:
    // Other runs or settings, or a history that starts again.
    void restarted();
    void extended();

private:
    void add(const RunToOverlay& source);

    std::vector<std::unique_ptr<OverlaidRun>> runs_;
};

}  // namespace reins::app
