// Factories for the standard widgets and layouts. `role` selects a variant in the style sheet.
#pragma once

#include <QBoxLayout>
#include <QFrame>
#include <QLabel>
#include <QPushButton>

class QAbstractItemModel;
class QMenu;
class QPlainTextEdit;
class QScrollArea;
class QTabBar;
class QTableView;
class QToolButton;

namespace reins::ui {

inline constexpr int kPageMargin = 20;
inline constexpr int kGap = 12;

// Labels are always plain text, never rich text.
QLabel* make_label(const QString& text, const char* role = "");
QLabel* make_paragraph(const QString& text, const char* role = "");
QPushButton* make_button(const QString& text, const char* role = "");
// An icon-only button. `purpose` is its tool tip and accessible name.
QToolButton* make_tool_button(const QString& name, const QIcon& icon, const QString& purpose,
                              const char* role = "");
QFrame* make_frame(const char* role);
QPlainTextEdit* make_text_view(const QString& name);
void make_read_only(QPlainTextEdit* view, const QString& name);
QTableView* make_table(const QString& name, QAbstractItemModel* model);
void set_up_table(QTableView* table, const QString& name, QAbstractItemModel* model);
QTabBar* make_tab_bar(const QString& name, const QStringList& titles);
QScrollArea* make_scroll_area(QWidget* content);

QVBoxLayout* make_column(QWidget* owner, const QMargins& margins = {}, int spacing = kGap);
QHBoxLayout* make_row(QWidget* owner = nullptr, const QMargins& margins = {}, int spacing = 8);

// Uses deleteLater(), since one of the widgets may be the button whose signal is being handled.
void clear_layout(QLayout* layout);
// Makes Ctrl+Z in `editor` trigger the window's Undo instead of the editor's own.
void forward_undo_to_window(QWidget* editor);

// Right-aligns the menu with the button, since such buttons are at the right of the window.
void popup_below(QMenu* menu, const QWidget* button);
// Sets a property that the style sheet selects on, and repolishes the widget.
void set_style_property(QWidget* widget, const char* property, const QVariant& value);
// Returns a tool tip that wraps and shows `text` literally.
QString plain_tooltip(const QString& text);

}  // namespace reins::ui
