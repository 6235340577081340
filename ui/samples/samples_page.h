// The Samples tab: the search bar, rising phrases, the match rate by step, the table and the selected sample.
#pragma once

#include <QWidget>

class QLabel;
class QPushButton;
class QSplitter;

namespace reins::app {
class AttachedRun;
struct SampleFilter;
}  // namespace reins::app

namespace reins::ui {

class Banner;
class NoticeStack;
class PhrasesCard;
class SampleDetail;
class SampleTableView;
class SearchBar;
class MatchRatePlot;

class SamplesPage : public QWidget {
    Q_OBJECT

public:
    explicit SamplesPage(app::AttachedRun& run);

    // Shows only the samples of `step`, best first.
    void show_step(int step);
    // Like show_step(), and selects the sample with this Sample::ordinal.
    void show_sample(int step, int64_t ordinal);
    void show_matching(const app::SampleFilter& filter);
    void show_rising_phrases();
    void focus_filter();

signals:
    void weights_requested();

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    QWidget* make_count();
    void connect_search();
    void update_cards();
    void show_selected();
    void show_state();
    void show_count();
    void show_errors();

    app::AttachedRun& run_;
    SearchBar* search_;
    QLabel* count_;
    QLabel* activity_;
    QPushButton* newest_;
    QPushButton* weights_;
    Banner* failure_;
    Banner* damaged_banner_;
    PhrasesCard* phrases_;
    MatchRatePlot* match_rate_;
    SampleTableView* rows_;
    NoticeStack* notice_;
    SampleDetail* detail_;
    QSplitter* splitter_;
    int64_t damaged_lines_ = 0;  // the count that was last reported
    bool enlarged_detail_ = false;
    bool cards_requested_ = false;  // since the sample was opened
};

}  // namespace reins::ui
