// What stands in place of a page that is empty, loading or failed: what is so, and what to do next.
#pragma once

#include <QStackedWidget>

class QLabel;

namespace reins::ui {

class NoticeOr : public QStackedWidget {
    Q_OBJECT

public:
    explicit NoticeOr(QWidget* content);

    void show_notice(const QString& title, const QString& advice);
    void show_content() { setCurrentIndex(1); }

private:
    QLabel* title_;
    QLabel* advice_;
};

}  // namespace reins::ui
