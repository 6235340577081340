// Exports samples or prompts to a local file, through `reins` on the run's host.
#pragma once

#include <QEventLoopLocker>
#include <QObject>
#include <QStringList>
#include <memory>
#include <vector>

#include "app/backend/host.h"
#include "app/samples/sample_search.h"

namespace reins::app {

struct SampleExportRequest {
    enum class Format { Csv, JsonLines };

    Host host;
    QString folder;
    SampleSearch search;
    std::vector<std::pair<int, int>> rows;  // first and last row of each range; empty for all
    Format format = Format::Csv;
    QString file;
};

// Runs to completion even if the window switches run or closes, then deletes itself. The file gets its final
// name only once it is complete.
class SampleExport : public QObject {
    Q_OBJECT

public:
    explicit SampleExport(const SampleExportRequest& request);
    // Saves the output of `reins ARGUMENTS`.
    SampleExport(Host host, QStringList arguments, QString file);

    // Leaves no file, and emits nothing.
    void cancel();

signals:
    // `failure` is empty if the file was written.
    void ended(const QString& failure);

private:
    void call_backend();
    void finish(const QString& failure);

    Host host_;
    QStringList arguments_;
    QString file_;
    QString partial_;
    QEventLoopLocker keeps_running_;
    std::unique_ptr<QObject> call_;  // destroying it kills the process
    bool cancelled_ = false;
};

}  // namespace reins::app
