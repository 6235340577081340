// The end of one rank's output, read again every second.
#pragma once

#include <QTimer>
#include <optional>

namespace reins::app {

class LogTail : public QObject {
    Q_OBJECT

public:
    LogTail(QString run_folder, QObject* parent);

    // With no rank it rests.
    void follow(std::optional<int> rank);

signals:
    void changed(const QString& text);

private:
    void read();

    QString run_folder_;
    std::optional<int> rank_;
    std::optional<QString> text_;
    QTimer timer_;
};

}  // namespace reins::app
