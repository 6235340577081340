// The Rewards page: the user types a response and sees each reward's score for it.
#pragma once

#include <QTimer>
#include <QWidget>

namespace reins::app {
class ConfigDraft;
class Preflight;
class RewardProbe;
}  // namespace reins::app

namespace reins::ui {

class GrowingText;
class SideCard;

class ProbePage : public QWidget {
public:
    ProbePage(const app::ConfigDraft& draft, const app::Preflight& preflight);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    GrowingText* add_box(const QString& title, const QString& placeholder);
    void on_preflight_changed();
    void schedule_score();
    void score();
    void show_scores();

    const app::ConfigDraft& draft_;
    const app::Preflight& preflight_;
    app::RewardProbe* probe_;
    SideCard* texts_;
    SideCard* scores_;
    GrowingText* prompt_;
    GrowingText* columns_;
    GrowingText* response_;
    QTimer debounce_timer_;
};

}  // namespace reins::ui
