// Writes samples to a file on this machine, by way of `reins samples` on the run's.
#pragma once

#include <QEventLoopLocker>
#include <QObject>
#include <memory>
#include <vector>

#include "app/backend/host.h"
#include "app/samples/sample_search.h"

namespace reins::app {

struct ExportOrder {
    enum class Format { Csv, JsonLines };

    Host host;
    QString folder;
    SampleSearch search;
    std::vector<std::pair<int, int>> rows;  // the first and last of each stretch; empty for all
    Format format = Format::Csv;
    QString file;
};

// It is seen through when the window shows another run or closes, and then deletes itself. The file gets its
// name only when it is whole.
class SampleExport : public QObject {
    Q_OBJECT

public:
    explicit SampleExport(ExportOrder order);

    // Leaves no file, and emits nothing.
    void cancel();

signals:
    // `failure` is empty if the file was written.
    void ended(const QString& failure);

private:
    void call_backend();
    void finish(const QString& failure);

    ExportOrder order_;
    QString partial_;
    QEventLoopLocker keeps_running_;
    std::unique_ptr<QObject> call_;  // the process ends with it
    bool cancelled_ = false;
};

}  // namespace reins::app
