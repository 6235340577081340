// The bar below one or more responses: the stat that colours their tokens, the shared colour scale, and the
// hovered token's stats.
#pragma once

#include <QWidget>
#include <optional>
#include <set>

#include "app/tokens/token_stats.h"

class QComboBox;
class QPushButton;

namespace reins::ui {

class ElidedLabel;
class TokenLegend;
class TokenText;

class TokenBar : public QWidget {
public:
    TokenBar();

    // Call this after each text has its response.
    void set_texts(const QList<TokenText*>& texts);
    // The label with a token's values. A narrow pane may give it a line of its own.
    QWidget* readout() const;

private:
    void apply();
    void show_token_stats(const TokenText& text, int token);
    void go_to_extreme();

    QComboBox* combo_;
    TokenLegend* legend_;
    QPushButton* extreme_;
    ElidedLabel* readout_;
    QList<TokenText*> texts_;
    std::optional<app::TokenMetric> requested_ = app::TokenMetric::Kl;
    std::optional<app::TokenMetric> metric_;  // differs from `requested_` if the texts lack that stat
    std::set<std::pair<const TokenText*, int>> visited_;
};

}  // namespace reins::ui
