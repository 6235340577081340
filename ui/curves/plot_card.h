// A plot with its title, and the shortcuts and context menu that all plots share.
#pragma once

#include <QFrame>
#include <functional>

#include "app/curves/curve_csv.h"

class QHBoxLayout;
class QLabel;
class QMenu;
class QVBoxLayout;

namespace reins::app {
class CurveView;
}

namespace reins::ui {

class PlotCanvas;

struct Caption {
    QString title;
    QString unit;
    QString explanation;
};

class PlotCard : public QFrame {
    Q_OBJECT

public:
    const Caption& caption() const { return caption_; }
    PlotCanvas& canvas() const { return *canvas_; }
    virtual app::CsvWriter csv() const = 0;
    // Adds an action on the cursor's step, which several cards may share, to the menu.
    void add_step_action(QAction* action) { insertAction(export_, action); }

signals:
    void samples_requested();
    void export_requested();

protected:
    PlotCard(const QString& name, Caption caption, int height, app::CurveView& view, PlotCanvas* canvas);

    // These add to the right of the title, and between the title and the plot.
    void add_beside_title(QWidget* widget);
    void add_over_plot(QLayout* row);
    // The shortcut works while the card has the focus.
    QAction* add_action(const QString& title, const QString& key, const std::function<void()>& callback);

    void keyPressEvent(QKeyEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

    app::CurveView& view_;

private:
    QMenu* make_menu();
    void show_tooltip(const QString& text);
    void go_to_mark(bool forwards);

    Caption caption_;
    PlotCanvas* canvas_;
    QVBoxLayout* column_;
    QHBoxLayout* heading_;
    QAction* export_ = nullptr;
};

}  // namespace reins::ui
