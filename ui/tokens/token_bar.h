// Under some responses: what their tokens are coloured by, the scale that they share, and one token's
// figures.
#pragma once

#include <QWidget>
#include <optional>
#include <set>

#include "app/tokens/token_stats.h"

class QComboBox;
class QPushButton;

namespace reins::ui {

class TextLine;
class TokenLegend;
class TokenText;

class TokenBar : public QWidget {
public:
    TokenBar();

    // Once each has its response.
    void take_charge_of(const QList<TokenText*>& texts);

private:
    void apply();
    void tell_of(const TokenText& text, int token);
    void go_to_extreme();

    QComboBox* choice_;
    TokenLegend* legend_;
    QPushButton* extreme_;
    TextLine* readout_;
    QList<TokenText*> texts_;
    std::optional<app::TokenMeasure> wanted_ = app::TokenMeasure::Kl;
    std::optional<app::TokenMeasure> measure_;  // another, where the texts lack that
    std::set<std::pair<const TokenText*, int>> visited_;
};

}  // namespace reins::ui
