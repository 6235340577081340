// The Ranks tab: the details of a diagnosis, the ranks as cards or tiles, and the phase timeline.
#pragma once

#include <QWidget>
#include <optional>

class QGridLayout;
class QLabel;

namespace reins {
struct Status;
namespace app {
class AttachedRun;
}
}  // namespace reins

namespace reins::ui {

class Banner;
class DiagnosisPanel;
class NoticeStack;
class PhaseTimeline;
class RankCard;
class RankTiles;

class RanksPage : public QWidget {
    Q_OBJECT

public:
    explicit RanksPage(app::AttachedRun& run);

signals:
    void output_requested(int rank);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void show_status();
    void show_cards(const Status& status, std::optional<int> only);
    int rank_to_show(const Status& status);

    app::AttachedRun& run_;
    QWidget* content_;
    Banner* restart_;
    DiagnosisPanel* diagnosis_;
    QGridLayout* grid_;
    RankTiles* tiles_;
    PhaseTimeline* timeline_;
    QWidget* timeline_card_;
    QLabel* no_timeline_;
    NoticeStack* notice_;
    QList<RankCard*> cards_;
    std::optional<int> selected_;
    std::optional<int> diagnosed_;  // the rank that the diagnosis named at the last update
};

}  // namespace reins::ui
