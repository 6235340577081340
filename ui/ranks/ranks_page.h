// The Ranks tab: a long diagnosis in full and the last output of its rank, over a card for each rank.
#pragma once

#include <QWidget>

class QGridLayout;
class QLabel;
class QPlainTextEdit;

namespace reins::app {
class AttachedRun;
}

namespace reins::ui {

class NoticeOr;
class RankCard;

class RanksPage : public QWidget {
    Q_OBJECT

public:
    explicit RanksPage(app::AttachedRun& run);

signals:
    void output_wanted(int rank);

private:
    void show_status();

    app::AttachedRun& run_;
    QLabel* diagnosis_title_;
    QPlainTextEdit* diagnosis_;
    QString diagnosis_text_;
    QLabel* log_title_;
    QPlainTextEdit* log_;
    QGridLayout* grid_;
    NoticeOr* notice_;
    QList<RankCard*> cards_;
};

}  // namespace reins::ui
