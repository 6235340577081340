// A group side by side: a column for each response, with its numbers above its text.
#pragma once

#include <QStandardItemModel>
#include <QWidget>

#include "app/rewards/group_table.h"

class QTableView;

namespace reins::ui {

class GroupView : public QWidget {
public:
    explicit GroupView(const QString& name);

    void show_group(const app::GroupTable& group);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void fit_sections();
    void show_visible_responses();

    QStandardItemModel cells_;
    QTableView* table_;
    QStringList responses_;
    std::vector<app::SharedConversation> conversations_;
};

}  // namespace reins::ui
