// The Samples tab: the search, rising phrases and the search's share by step, the table, and the selected
// sample.
#pragma once

#include <QWidget>

class QLabel;
class QSplitter;

namespace reins::app {
class AttachedRun;
}

namespace reins::ui {

class Banner;
class NoticeOr;
class PhrasesCard;
class SampleDetail;
class SampleRows;
class SearchBar;
class SharePlot;

class SamplesPage : public QWidget {
    Q_OBJECT

public:
    explicit SamplesPage(app::AttachedRun& run);

    // Only that step's samples, the best first.
    void show_step(int step);
    // Likewise, with the sample that has this Sample::place selected.
    void show_sample(int step, int64_t place);
    void show_rising_phrases();
    void focus_filter();

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    QWidget* make_count();
    void connect_search();
    void shape_cards();
    void show_selected();
    void show_state();
    void show_count();
    void show_trouble();

    app::AttachedRun& run_;
    SearchBar* search_;
    QLabel* count_;
    QLabel* activity_;
    Banner* failure_;
    Banner* damage_;
    PhrasesCard* phrases_;
    SharePlot* share_;
    SampleRows* rows_;
    NoticeOr* notice_;
    SampleDetail* detail_;
    QSplitter* splitter_;
    int64_t damaged_lines_ = 0;  // that have been told of
    bool made_room_ = false;
};

}  // namespace reins::ui
