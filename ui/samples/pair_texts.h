// A preference pair: its prompt and margin, above the chosen and rejected texts side by side.
#pragma once

#include <QWidget>
#include <array>

class QLabel;

namespace reins::app {
struct FullSample;
}

namespace reins::ui {

class LongText;
class StateBadge;
class TokenText;

class PairTexts : public QWidget {
public:
    PairTexts();

    void show_pair(const app::FullSample& selected);
    QList<TokenText*> texts() const { return {texts_[0], texts_[1]}; }

private:
    LongText* prompt_;
    StateBadge* margin_;
    std::array<TokenText*, 2> texts_;  // chosen, rejected
    std::array<QLabel*, 2> rewards_{};
};

}  // namespace reins::ui
