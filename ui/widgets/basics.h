// The standard widgets, set up as every screen wants them. Roles are the style sheet's.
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

// Labels never read their text as markup.
QLabel* make_label(const QString& text, const char* role = "");
QLabel* make_paragraph(const QString& text, const char* role = "");
QPushButton* make_button(const QString& text, const char* role = "");
// A button with only an icon. `purpose` is its tool tip.
QToolButton* make_tool(const QString& name, const QIcon& icon, const QString& purpose, const char* role = "");
QFrame* make_frame(const char* role);
QPlainTextEdit* make_text_view(const QString& name);
void make_read_only(QPlainTextEdit* view, const QString& name);
QTableView* make_table(const QString& name, QAbstractItemModel* model);
QTabBar* make_tab_bar(const QString& name, const QStringList& titles);
QScrollArea* make_scroller(QWidget* content);

QVBoxLayout* make_column(QWidget* owner, const QMargins& margins = {}, int spacing = kGap);
QHBoxLayout* make_row(QWidget* owner = nullptr, const QMargins& margins = {}, int spacing = 8);

// The widgets go later, since one of them may be the button that asked for it.
void clear_layout(QLayout* layout);
// Ctrl+Z in this editor then reaches the window's Undo, in place of the editor's own.
void leave_undo_to_window(QWidget* editor);

// Their right edges meet, since such buttons stand at the right.
void pop_up_under(QMenu* menu, const QWidget* button);
// For a property that the style sheet selects on.
void restyle(QWidget* widget, const char* property, const QVariant& value);
// A tool tip that wraps, and shows `text` as it is.
QString plain_tip(const QString& text);

}  // namespace reins::ui
