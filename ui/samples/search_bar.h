// The search box and the filters, above a row with a chip for each filter that is set in the pop-up.
#pragma once

#include <QTimer>
#include <QWidget>

#include "app/samples/sample_search.h"

class QComboBox;
class QHBoxLayout;
class QLineEdit;
class QMenu;
class QPushButton;

namespace reins::app {
class SampleService;
}

namespace reins::ui {

class BoundsField;

class SearchBar : public QWidget {
    Q_OBJECT

public:
    explicit SearchBar(const app::SampleService& service);

    const app::SampleFilter& filter() const { return filter_; }
    void set_filter(const app::SampleFilter& filter);
    void focus_search();
    // Adds `widget` at the right end of the first row.
    void add_widget(QWidget* widget);

signals:
    // Debounced while the user types.
    void changed();
    // Enter was pressed in a field.
    void finished();

private:
    QMenu* make_scope_menu();
    void set_up_split();
    void list_sets();
    void set_filter_debounced(const app::SampleFilter& filter);
    void show_filter();
    void show_chips();

    const app::SampleService& service_;
    app::SampleFilter filter_;
    QLineEdit* text_;
    QPushButton* scope_;
    BoundsField* step_;
    QComboBox* split_;
    QPushButton* more_;
    QPushButton* clear_;
    QHBoxLayout* row_;
    QWidget* chips_;
    QTimer debounce_timer_;
};

}  // namespace reins::ui
