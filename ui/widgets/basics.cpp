#include "ui/widgets/basics.h"

#include <QHeaderView>
#include <QKeyEvent>
#include <QMenu>
#include <QPlainTextEdit>
#include <QScrollArea>
#include <QStyle>
#include <QTabBar>
#include <QTableView>
#include <QToolButton>

namespace reins::ui {
namespace {

class UndoFilter : public QObject {
public:
    using QObject::QObject;

protected:
    bool eventFilter(QObject* /*editor*/, QEvent* event) override {
        if (event->type() != QEvent::ShortcutOverride && event->type() != QEvent::KeyPress) return false;
        const auto* key = static_cast<QKeyEvent*>(event);
        return key->matches(QKeySequence::Undo) || key->matches(QKeySequence::Redo);
    }
};

}  // namespace

QLabel* make_label(const QString& text, const char* role) {
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    label->setProperty("role", role);
    return label;
}

QLabel* make_paragraph(const QString& text, const char* role) {
    QLabel* label = make_label(text, role);
    label->setWordWrap(true);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->setMinimumWidth(1);  // otherwise one long path would widen the window
    return label;
}

QPushButton* make_button(const QString& text, const char* role) {
    auto* button = new QPushButton(text);
    button->setProperty("role", role);
    button->setFocusPolicy(Qt::TabFocus);
    button->setAutoDefault(true);  // so that Enter presses it
    return button;
}

QToolButton* make_tool_button(const QString& name, const QIcon& icon, const QString& purpose,
                              const char* role) {
    auto* button = new QToolButton;
    button->setObjectName(name);
    button->setProperty("role", role);
    button->setIcon(icon);
    button->setToolTip(purpose);
    button->setAccessibleName(purpose);
    return button;
}

QFrame* make_frame(const char* role) {
    auto* frame = new QFrame;
    frame->setProperty("role", role);
    return frame;
}

QPlainTextEdit* make_text_view(const QString& name) {
    auto* view = new QPlainTextEdit;
    make_read_only(view, name);
    return view;
}

void make_read_only(QPlainTextEdit* view, const QString& name) {
    view->setObjectName(name);
    view->setAccessibleName(name);
    view->setReadOnly(true);
    view->setTabChangesFocus(true);
    view->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    view->document()->setDocumentMargin(7);
}

QTableView* make_table(const QString& name, QAbstractItemModel* model) {
    auto* table = new QTableView;
    set_up_table(table, name, model);
    return table;
}

void set_up_table(QTableView* table, const QString& name, QAbstractItemModel* model) {
    table->setObjectName(name);
    table->setAccessibleName(name);
    table->setModel(model);
    table->setSelectionBehavior(QAbstractItemView::SelectRows);
    table->setSelectionMode(QAbstractItemView::SingleSelection);
    table->setAlternatingRowColors(true);
    table->setShowGrid(false);
    table->setWordWrap(false);
    table->setTabKeyNavigation(false);
    table->verticalHeader()->hide();
    table->verticalHeader()->setSectionResizeMode(QHeaderView::Fixed);
    table->verticalHeader()->setDefaultSectionSize(table->fontMetrics().height() + 12);
    table->horizontalHeader()->setHighlightSections(false);
    table->horizontalHeader()->setDefaultAlignment(Qt::AlignLeft | Qt::AlignVCenter);
}

QTabBar* make_tab_bar(const QString& name, const QStringList& titles) {
    auto* tabs = new QTabBar;
    tabs->setObjectName(name);
    tabs->setDrawBase(false);
    tabs->setExpanding(false);
    tabs->setUsesScrollButtons(false);
    for (const QString& title : titles) tabs->addTab(title);
    return tabs;
}

QScrollArea* make_scroll_area(QWidget* content) {
    auto* scroll_area = new QScrollArea;
    scroll_area->setWidget(content);
    scroll_area->setWidgetResizable(true);
    scroll_area->setFrameShape(QFrame::NoFrame);
    content->setAutoFillBackground(false);
    return scroll_area;
}

QVBoxLayout* make_column(QWidget* owner, const QMargins& margins, int spacing) {
    auto* column = new QVBoxLayout(owner);
    column->setContentsMargins(margins);
    column->setSpacing(spacing);
    return column;
}

QHBoxLayout* make_row(QWidget* owner, const QMargins& margins, int spacing) {
    auto* row = new QHBoxLayout(owner);
    row->setContentsMargins(margins);
    row->setSpacing(spacing);
    return row;
}

void clear_layout(QLayout* layout) {
    while (QLayoutItem* item = layout->takeAt(0)) {
        if (QWidget* widget = item->widget()) {
            widget->hide();
            widget->deleteLater();
        }
        if (item->layout() != nullptr) clear_layout(item->layout());
        delete item;
    }
}

void forward_undo_to_window(QWidget* editor) {
    editor->installEventFilter(new UndoFilter(editor));
}

void popup_below(QMenu* menu, const QWidget* button) {
    menu->popup(
        button->mapToGlobal(QPoint(button->width() - menu->sizeHint().width(), button->height() + 2)));
}

void set_style_property(QWidget* widget, const char* property, const QVariant& value) {
    if (widget->property(property) == value) return;
    widget->setProperty(property, value);
    widget->style()->unpolish(widget);
    widget->style()->polish(widget);
    widget->update();
}

QString plain_tooltip(const QString& text) {
    return "<p>" + text.toHtmlEscaped().replace('\n', "<br>") + "</p>";
}

}  // namespace reins::ui
