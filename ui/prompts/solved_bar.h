// The sentence that defines "solved", with its reward and threshold as fields.
#pragma once

#include <QWidget>

#include "schema/replies/ledger_replies.h"

class QLabel;
class QLineEdit;

namespace reins::ui {

class ComboBox;

class SolvedBar : public QWidget {
    Q_OBJECT

public:
    SolvedBar();

    // `rewards` are the run's, by name.
    void show_rule(const index::SolvedRule& rule, const std::vector<std::string>& rewards);

signals:
    void chosen(const reins::index::SolvedChoice& choice);

private:
    void read_threshold();

    index::SolvedRule rule_;
    QLabel* opening_;
    ComboBox* reward_;
    QLabel* comparison_;
    QLineEdit* threshold_;
    QLabel* origin_;
};

}  // namespace reins::ui
