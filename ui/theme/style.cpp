#include "ui/theme/style.h"

#include <QPainter>
#include <QProxyStyle>
#include <QStyleOption>

#include "ui/theme/icon.h"

namespace reins::ui {
namespace {

class FlatStyle : public QProxyStyle {
public:
    FlatStyle() : QProxyStyle("Fusion") {}

    void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                       const QWidget* widget) const override {
        if (element == PE_FrameFocusRect) return;  // the style sheet draws focus
        if (element != PE_IndicatorCheckBox)
            return QProxyStyle::drawPrimitive(element, option, painter, widget);
        const bool on = option->state.testFlag(State_On);
        const bool focused = option->state.testFlag(State_HasFocus);
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        painter->setPen(focused ? QPen(colors().text, 2) : QPen(on ? colors().accent : colors().muted, 1));
        painter->setBrush(on ? colors().accent : colors().surface);
        painter->drawRoundedRect(QRectF(option->rect).adjusted(1, 1, -1, -1), 4, 4);
        if (on) paint_icon(*painter, option->rect.adjusted(2, 2, -2, -2), Icon::Check, colors().on_accent);
        painter->restore();
    }

    int pixelMetric(PixelMetric metric, const QStyleOption* option, const QWidget* widget) const override {
        const bool is_box = metric == PM_IndicatorWidth || metric == PM_IndicatorHeight;
        return is_box ? 18 : QProxyStyle::pixelMetric(metric, option, widget);
    }

    int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                  QStyleHintReturn* extra) const override {
        if (hint == SH_ComboBox_Popup || hint == SH_UnderlineShortcut || hint == SH_EtchDisabledText ||
            hint == SH_DialogButtonBox_ButtonsHaveIcons)
            return 0;
        return QProxyStyle::styleHint(hint, option, widget, extra);
    }
};

constexpr const char* kSheet = R"(
QLabel[role=title] { font-size: $large; font-weight: 600; }
QLabel[role=hero] { font-size: $huge; font-weight: 600; }
QLabel[role=heading] { font-size: $medium; font-weight: 600; }
QLabel[role=strong] { font-weight: 600; }
QLabel[role=muted] { color: $muted; }
QLabel[role=note] { color: $muted; font-size: $small; }
QLabel[role=error] { color: $danger; font-size: $small; }
QLabel[role=warning] { color: $warning; font-size: $small; }
QFrame[role=card] { background: $surface; border: 1px solid $border; border-radius: 8px; }
QFrame[role=card][trouble=warning] { border-color: $warning; }
QFrame[role=card][trouble=danger] { border-color: $danger; }
QFrame[role=card]:focus { border-color: $accent; }
QFrame[role=popup] { background: $surface; border: 1px solid $edge; }
QFrame[role=outline] { border: 1px dashed $faint; border-radius: 8px; }
QFrame[role=rule] { background: $border; min-height: 1px; max-height: 1px; }
QFrame[role=member] { border: none; border-left: 2px solid $border; }
QFrame[role=sidebar] { background: $sidebar; border-right: 1px solid $border; }
QFrame[role=error] { background: $errorfill; border: 1px solid $erroredge; border-radius: 8px; }
QFrame[role=warning] { background: $warnfill; border: 1px solid $warnedge; border-radius: 8px; }
QFrame[inset=true] { margin: 14px 20px 0 20px; }
QLabel[role=error], QLabel[role=warning] { background: none; border: none; }

QPushButton, QToolButton { background: $surface; border: 1px solid $edge; border-radius: 6px; font-weight: 500; }
QPushButton { padding: 6px 14px; }
QToolButton { padding: 5px 8px; }
QToolButton[role=labelled] { padding: 5px 3px 5px 10px; }
QPushButton:hover, QToolButton:hover { background: $hover; }
QPushButton:pressed, QToolButton:pressed { background: $border; }
QPushButton:focus, QToolButton:focus { border-color: $accent; }
QPushButton:disabled, QToolButton:disabled { color: $faint; background: transparent; border-color: $border; }
QPushButton::menu-indicator, QToolButton::menu-indicator { width: 0; }
QPushButton[role=primary] { background: $accent; border-color: $accent; color: $onaccent; font-weight: 600; }
QPushButton[role=primary]:hover { background: $primaryhover; }
QPushButton[role=primary]:focus { border: 2px solid $text; padding: 5px 13px; }
QPushButton[role=primary]:disabled { background: $border; border-color: $border; color: $muted; }
QPushButton[role=quiet] { background: transparent; border-color: transparent; color: $accent; padding: 3px 6px; }
QPushButton[role=quiet]:hover { background: $hover; }
QPushButton[role=quiet]:focus { border-color: $accent; }
QPushButton[role=quiet]:disabled { color: $faint; }
QPushButton[role=fold] { background: transparent; border-color: transparent; font-weight: 600; padding: 3px 5px; }
QPushButton[role=fold]:hover { background: $hover; }
QPushButton[role=fold]:focus { border-color: $accent; }
QPushButton[role=link] { background: transparent; border: none; color: $muted; font-size: $small; font-weight: 400;
                         padding: 0 3px; }
QPushButton[role=link]:hover { color: $accent; }
QPushButton[role=inline] { background: transparent; border-color: transparent; border-radius: 3px; color: $accent;
                           font-weight: 400; padding: 0; text-decoration: underline; }
QPushButton[role=inline]:focus { border-color: $accent; }
QPushButton[role=small] { color: $accent; font-size: $small; padding: 3px 9px; }
QPushButton[role=small]:disabled { color: $faint; }
QToolButton[role=flat] { background: transparent; border-color: transparent; padding: 4px; }
QToolButton[role=flat]:hover { background: $border; }
QToolButton[role=flat]:focus { border-color: $accent; }
QCheckBox { spacing: 6px; }

QLineEdit, QSpinBox, QComboBox { background: $surface; border: 1px solid $edge; border-radius: 6px; min-height: 18px; }
QLineEdit, QSpinBox { padding: 5px 6px; }
QComboBox { padding: 5px 26px 5px 8px; }
QLineEdit:focus, QSpinBox:focus, QComboBox:focus { border-color: $accent; }
QLineEdit[refused=true], QComboBox[refused=true] { border-color: $danger; }
QLineEdit:disabled, QComboBox:disabled { background: transparent; border-color: $border; }
QComboBox QAbstractItemView::item { padding: 4px 6px; }
QComboBox QAbstractItemView::item:disabled { color: $muted; }
QComboBox::drop-down { border: none; width: 0; }
QComboBox QAbstractItemView { background: $surface; border: 1px solid $edge; selection-background-color: $selection; }
QPlainTextEdit, QTextEdit, QTableView { background: $surface; border: 1px solid $border; border-radius: 8px; padding: 3px; }
QPlainTextEdit[role=field] { border-color: $edge; border-radius: 6px; padding: 1px 4px; }
QPlainTextEdit[role=excerpt] { background: $hover; border-color: $hover; border-radius: 6px; padding: 1px 4px; }
QPlainTextEdit:focus, QTextEdit:focus, QTableView:focus { border-color: $accent; }
QPlainTextEdit[refused=true] { border-color: $danger; }
QTableView { selection-background-color: $selection; selection-color: $text; }
QTableView[role=bare] { border-color: transparent; border-radius: 4px; padding: 0; }
QTableView[role=bare]:focus { border-color: $accent; }
QTableView::item { padding: 0 6px; border: none; }
QTableView::item:selected { background: $selection; }
QHeaderView { background: transparent; }
QHeaderView::section { background: transparent; color: $muted; font-weight: 600; font-size: $small;
                       border: none; border-bottom: 1px solid $border; padding: 6px 9px; }
QListView[role=runs] { background: transparent; border: none; }
QScrollArea { border: none; }
QSplitter::handle { background: transparent; }

QTabWidget::pane { border: none; border-top: 1px solid $border; top: -1px; }
QTabWidget::tab-bar { left: 10px; }
QTabBar::tab { color: $muted; font-weight: 500; padding: 8px 10px; margin-right: 6px;
               border-bottom: 2px solid transparent; }
QTabBar::tab:hover { color: $text; }
QTabBar::tab:selected { color: $text; border-bottom-color: $accent; }
QTabBar::tab:selected:focus { color: $accent; }

QScrollBar { background: transparent; }
QScrollBar:vertical { width: 12px; }
QScrollBar:horizontal { height: 12px; }
QScrollBar::handle { background: $edge; border-radius: 3px; margin: 3px; }
QScrollBar::handle:vertical { min-height: 32px; }
QScrollBar::handle:horizontal { min-width: 32px; }
QScrollBar::handle:hover { background: $muted; }
QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
QScrollBar::add-page, QScrollBar::sub-page, QAbstractScrollArea::corner { background: none; border: none; }
QProgressBar { background: $border; border: none; border-radius: 2px; min-height: 4px; max-height: 4px; }
QProgressBar::chunk { background: $accent; border-radius: 2px; }
QProgressBar[idle=true]::chunk { background: $faint; }
QSlider::groove { background: $edge; height: 4px; border-radius: 2px; }
QSlider::sub-page { background: $accent; border-radius: 2px; }
QSlider::handle { background: $accent; width: 12px; margin: -4px 0; border-radius: 6px; }
QSlider::handle:focus { background: $text; }

QMenuBar { background: $sidebar; border-bottom: 1px solid $border; padding: 2px 6px; }
QMenuBar::item { padding: 3px 9px; border-radius: 4px; }
QMenuBar::item:selected, QMenu::item:selected { background: $selection; }
QMenu { background: $surface; border: 1px solid $edge; padding: 4px; menu-scrollable: 1; }
QMenu::item { padding: 5px 18px 5px 10px; border-radius: 4px; }
QMenu::item:disabled { color: $faint; }
QMenu::separator { background: $border; height: 1px; margin: 4px 6px; }
QStatusBar { background: $sidebar; border-top: 1px solid $border; }
QStatusBar::item { border: none; }
QToolTip { background: $surface; color: $text; border: 1px solid $edge; padding: 5px; }
)";

}  // namespace

QStyle* make_style() {
    return new FlatStyle;
}

QString style_sheet(const Colors& c, double font_points) {
    QString sheet = kSheet;
    for (const auto& [name, value] : {std::pair{"$surface", c.surface},
                                      {"$sidebar", c.sidebar},
                                      {"$border", c.border},
                                      {"$text", c.text},
                                      {"$muted", c.muted},
                                      {"$accent", c.accent},
                                      {"$onaccent", c.on_accent},
                                      {"$danger", c.danger},
                                      {"$warning", c.warning},
                                      {"$edge", blend(c.muted, c.border, 0.2)},
                                      {"$faint", blend(c.muted, c.window, 0.6)},
                                      {"$hover", blend(c.text, c.surface, 0.06)},
                                      {"$selection", blend(c.accent, c.surface, 0.18)},
                                      {"$primaryhover", blend(c.text, c.accent, 0.15)},
                                      {"$errorfill", blend(c.danger, c.surface, 0.09)},
                                      {"$erroredge", blend(c.danger, c.surface, 0.4)},
                                      {"$warnfill", blend(c.warning, c.surface, 0.09)},
                                      {"$warnedge", blend(c.warning, c.surface, 0.4)}}) {
        sheet.replace(name, value.name());
    }
    for (const auto& [name, scale] :
         {std::pair{"$small", 0.92}, {"$medium", 1.1}, {"$large", 1.45}, {"$huge", 2.0}}) {
        sheet.replace(name, QString::number(font_points * scale, 'f', 1) + "pt");
    }
    return sheet;
}

}  // namespace reins::ui
