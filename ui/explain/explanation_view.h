// An explained step: its gradient's shares by sample, prompt and reward, and what each token learned.
#pragma once

#include <QWidget>
#include <memory>

#include "schema/replies/explain_reply.h"

class QLabel;
class QPushButton;
class QStackedWidget;
class QTabBar;
class QTableView;

namespace reins::ui {

class ConversationText;
class LongText;
class TokenBar;

class ExplanationView : public QWidget {
    Q_OBJECT

public:
    ExplanationView();

    // The samples must be sorted by share, largest first.
    void show_explanation(std::shared_ptr<const Explanation> explanation);

signals:
    void fork_without_requested(const QList<qint64>& rows);
    void samples_requested();

private:
    enum Tab { BySample, ByPrompt, ByReward };

    QTableView* table(Tab tab) const;
    QString sample_cell(int row, int column) const;
    QWidget* make_shares();
    QWidget* make_detail();
    // The selected sample, or the selected prompt's sample with the largest share.
    const ExplainedSample* current_sample() const;
    QList<qint64> selected_rows() const;
    void show_selection();

    std::shared_ptr<const Explanation> explanation_ = std::make_shared<Explanation>();
    QLabel* summary_;
    QTabBar* tabs_;
    QStackedWidget* tables_;
    QLabel* caption_;
    LongText* prompt_;
    ConversationText* response_;
    TokenBar* token_bar_;
    QPushButton* fork_;
};

}  // namespace reins::ui
