// Shows either a page or, while the page is empty, loading or failed, a notice with the state and what to do
// next.
#pragma once

#include <QStackedWidget>

class QLabel;

namespace reins::ui {

class NoticeStack : public QStackedWidget {
    Q_OBJECT

public:
    explicit NoticeStack(QWidget* content);

    void show_notice(const QString& title, const QString& advice);
    void show_content() { setCurrentIndex(1); }

private:
    QLabel* title_;
    QLabel* advice_;
};

}  // namespace reins::ui
