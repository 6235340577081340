#include "ui/curves/plot_card.h"

#include <QMenu>
#include <QToolButton>
#include <QToolTip>

#include "app/curves/curve_view.h"
#include "app/widgets/formatting.h"
#include "ui/curves/plot_canvas.h"
#include "ui/theme/icon.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/elided_label.h"

namespace reins::ui {

PlotCard::PlotCard(const QString& name, Caption caption, int height, app::CurveView& view, PlotCanvas* canvas)
    : view_(view),
      caption_(std::move(caption)),
      canvas_(canvas),
      column_(make_column(this, {10, 8, 6, 6}, 2)),
      heading_(make_row(nullptr, {4, 0, 0, 0}, 6)) {
    setObjectName(name);
    setAccessibleName(caption_.title);
    setAccessibleDescription(caption_.explanation);
    setProperty("role", "card");
    setFocusPolicy(Qt::StrongFocus);
    setFixedHeight(height);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);

    const QFontMetrics strong(scaled_font(1, QFont::DemiBold));
    QLabel* title =
        make_label(strong.elidedText(app::one_line(caption_.title), Qt::ElideMiddle, 240), "strong");
    auto* unit = new ElidedLabel;
    unit->setFont(scaled_font(0.92));
    unit->set_text(caption_.unit);
    for (QWidget* part : std::initializer_list<QWidget*>{title, unit})
        part->setToolTip(plain_tooltip(caption_.explanation));
    QToolButton* more =
        make_tool_button("menu of " + name, make_icon(Icon::Down, ColorRole::Muted), "Plot menu", "flat");
    more->setFocusPolicy(Qt::NoFocus);  // the card handles the Menu key
    more->setFixedSize(20, 20);
    connect(more, &QToolButton::clicked, this, [this, more] { popup_below(make_menu(), more); });
    heading_->addWidget(title);
    heading_->addWidget(unit, 1);
    heading_->addWidget(more);
    column_->addLayout(heading_);
    column_->addWidget(canvas, 1);

    add_action("About this plot", "?", [this] { show_tooltip(caption_.explanation); });
    add_action("Show this step's samples", "Return", [this] { emit samples_requested(); });
    export_ = add_action("Export this plot…", "E", [this] { emit export_requested(); });
}

void PlotCard::add_beside_title(QWidget* widget) {
    heading_->insertWidget(heading_->count() - 1, widget);
}

void PlotCard::add_over_plot(QLayout* row) {
    column_->insertLayout(column_->count() - 1, row);
}

QAction* PlotCard::add_action(const QString& title, const QString& key,
                              const std::function<void()>& callback) {
    QAction* action = addAction(title, QKeySequence(key), this, callback);
    action->setShortcutContext(Qt::WidgetShortcut);
    action->setShortcutVisibleInContextMenu(true);
    return action;
}

QMenu* PlotCard::make_menu() {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addActions(actions());
    return menu;
}

void PlotCard::contextMenuEvent(QContextMenuEvent* event) {
    // Pin the hovered step: the menu's actions apply to it, and opening the menu ends the hover.
    if (view_.axis().has_cursor()) view_.axis().pin(view_.axis().cursor());
    make_menu()->popup(event->globalPos());
}

void PlotCard::show_tooltip(const QString& text) {
    QToolTip::showText(mapToGlobal(QPoint(12, 16)), plain_tooltip(text), this);
}

void PlotCard::go_to_mark(bool forwards) {
    const std::optional<int> step = view_.marks().next(view_.axis().cursor(), forwards);
    if (!step) return;
    view_.axis().pin(*step);
    show_tooltip(view_.marks().describe(*step, *step));
}

void PlotCard::keyPressEvent(QKeyEvent* event) {
    app::StepAxis& axis = view_.axis();
    const int stride = event->modifiers().testFlag(Qt::ShiftModifier) ? 10 : 1;
    switch (event->key()) {
        case Qt::Key_Left:
            return axis.pin(axis.cursor() - stride);
        case Qt::Key_Right:
            return axis.pin(axis.cursor() + stride);
        case Qt::Key_Comma:
            return axis.pin(axis.cursor() - (axis.upper() - axis.lower()) / 8);
        case Qt::Key_Period:
            return axis.pin(axis.cursor() + (axis.upper() - axis.lower()) / 8);
        case Qt::Key_Home:
            return axis.pin(0);
        case Qt::Key_BracketLeft:
        case Qt::Key_BracketRight:
            return go_to_mark(event->key() == Qt::Key_BracketRight);
        case Qt::Key_Plus:
        case Qt::Key_Equal:
            return axis.zoom(0.5, axis.cursor());
        case Qt::Key_Minus:
            return axis.zoom(2, axis.cursor());
        case Qt::Key_End:
        case Qt::Key_Escape:
            return axis.follow_run();
        default:
            QFrame::keyPressEvent(event);
    }
}

}  // namespace reins::ui
