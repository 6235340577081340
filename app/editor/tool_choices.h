// What environment.file offers, as choices that the form can tick. The file is only read, never run.
#pragma once

#include <QObject>
#include <QTimer>
#include <memory>
#include <vector>

#include "app/backend/host.h"
#include "schema/replies/tools_reply.h"

namespace reins::app {

class ConfigDraft;

struct ToolChoice {
    std::string key;  // environment.tools, environment.factory or environment.agent
    std::string name;
    QString signature;
    QString description;
};

class ToolChoices : public QObject {
    Q_OBJECT

public:
    ToolChoices(ConfigDraft& draft, QObject* parent);

    const std::vector<ToolChoice>& choices() const { return choices_; }
    bool has_file() const { return !file_.isEmpty(); }
    bool is_reading() const { return is_reading_; }
    const QString& failure() const { return failure_; }

    bool is_chosen(const ToolChoice& choice) const;
    // An agent excludes everything else, so choosing one kind clears the other.
    void choose(const ToolChoice& choice, bool on);
    // Reads the file again, which the user may have edited.
    void refresh();

signals:
    void changed();

private:
    void follow_draft();
    void list(const ToolFileReply& file);

    ConfigDraft& draft_;
    Host host_;
    QString file_;
    QTimer debounce_timer_;
    std::unique_ptr<QObject> call_;
    bool is_reading_ = false;
    QString failure_;
    std::vector<ToolChoice> choices_;
};

}  // namespace reins::app
