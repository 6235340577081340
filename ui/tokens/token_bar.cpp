#include "ui/tokens/token_bar.h"

#include <QAction>
#include <QPainter>
#include <algorithm>
#include <cmath>

#include "app/widgets/formatting.h"
#include "ui/theme/theme.h"
#include "ui/tokens/token_text.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/combo_box.h"
#include "ui/widgets/elided_label.h"

namespace reins::ui {

class TokenLegend : public QWidget {
public:
    TokenLegend() {
        setObjectName("token scale");
        setFont(scaled_font(0.88));
        setFixedWidth(156);
        setToolTip(
            plain_tooltip("The minimum and maximum value shown. Orange is above 0 and blue below; if both "
                          "occur, blue is also underlined. Grey stripes mark a non-finite value."));
    }

    void set_scale(const app::TokenScale& scale) {
        scale_ = scale;
        setAccessibleName("From " + app::format_number(scale.low) + " to " + app::format_number(scale.high));
        update();
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        const QString low = app::format_number(scale_.low);
        const QString high = app::format_number(scale_.high);
        QRectF bar(0, height() / 2.0 - 5, width(), 10);
        bar.adjust(fontMetrics().horizontalAdvance(low) + 5, 0, -fontMetrics().horizontalAdvance(high) - 5,
                   0);
        const double zero = scale_.low < 0 ? scale_.low / (scale_.low - scale_.high) : 0;
        QLinearGradient shades(bar.topLeft(), bar.topRight());
        shades.setColorAt(0, token_color(scale_.normalized(scale_.low)));
        shades.setColorAt(1, token_color(scale_.normalized(scale_.high)));
        shades.setColorAt(zero, token_color(0));
        QPainter painter(this);
        painter.setPen(colors().border);
        painter.setBrush(shades);
        painter.drawRect(bar);
        if (scale_.low < 0 && scale_.high > 0)
            painter.fillRect(QRectF(bar.left(), bar.bottom(), bar.width() * zero, 1), colors().text);
        painter.setPen(colors().muted);
        painter.drawText(rect(), Qt::AlignLeft | Qt::AlignVCenter, low);
        painter.drawText(rect(), Qt::AlignRight | Qt::AlignVCenter, high);
    }

private:
    app::TokenScale scale_;
};

TokenBar::TokenBar()
    : combo_(new ComboBox),
      legend_(new TokenLegend),
      extreme_(make_button("Go to strongest token", "quiet")),
      readout_(new ElidedLabel) {
    combo_->setObjectName("colour by");
    combo_->setAccessibleName("Colour the tokens by");
    extreme_->setObjectName("most extreme");
    extreme_->setToolTip("Go to the token whose value is furthest from 0, and then to the next (Ctrl+J)");
    // A button's own shortcut fires after a delay and drops quick repeats, so use an action.
    extreme_->addAction(extreme_->text(), QKeySequence("Ctrl+J"), this, &TokenBar::go_to_extreme);
    readout_->setObjectName("token figures");
    readout_->setFont(scaled_font(0.92));
    QHBoxLayout* row = make_row(this);
    for (QWidget* part : std::initializer_list<QWidget*>{combo_, legend_, extreme_}) row->addWidget(part);
    row->addWidget(readout_, 1);
    row->addStretch();
    setFixedHeight(30);
    connect(combo_, &QComboBox::activated, this, [this] {
        const QVariant chosen = combo_->currentData();
        requested_ =
            chosen.isValid() ? std::optional(static_cast<app::TokenMetric>(chosen.toInt())) : std::nullopt;
        apply();
    });
    connect(extreme_, &QPushButton::clicked, this, &TokenBar::go_to_extreme);
    set_texts({});
}

void TokenBar::set_texts(const QList<TokenText*>& texts) {
    for (TokenText* text : std::exchange(texts_, texts)) text->disconnect(this);
    for (TokenText* text : texts_) {
        connect(text, &TokenText::token_hovered, this,
                [this, text](int token) { show_token_stats(*text, token); });
        connect(text, &TokenText::extreme_requested, this, &TokenBar::go_to_extreme);
    }
    combo_->clear();
    for (const app::TokenMetric metric : app::kTokenMetrics) {
        if (std::ranges::all_of(texts_,
                                [&](const TokenText* text) { return text->stats().of(metric).empty(); }))
            continue;
        combo_->addItem("By " + app::token_metric_name(metric), static_cast<int>(metric));
        combo_->setItemData(combo_->count() - 1, plain_tooltip(app::token_metric_help(metric)),
                            Qt::ToolTipRole);
    }
    combo_->setVisible(combo_->count() > 0);
    combo_->addItem("No colours");
    combo_->setCurrentIndex(requested_ ? std::max(0, combo_->findData(static_cast<int>(*requested_)))
                                       : combo_->count() - 1);
    apply();
}

QWidget* TokenBar::readout() const {
    return readout_;
}

void TokenBar::apply() {
    const QVariant chosen = combo_->currentData();
    metric_ = chosen.isValid() ? std::optional(static_cast<app::TokenMetric>(chosen.toInt())) : std::nullopt;
    combo_->setToolTip(combo_->currentData(Qt::ToolTipRole).toString());
    app::TokenScale scale;
    for (const TokenText* text : texts_) {
        if (metric_) scale.widen(text->stats().of(*metric_));
    }
    legend_->set_scale(scale);
    legend_->setVisible(metric_.has_value());
    extreme_->setVisible(metric_.has_value());
    visited_.clear();
    const bool has_no_stats = combo_->count() == 1 && !texts_.isEmpty();
    readout_->set_text(has_no_stats ? texts_.front()->stats().missing_reason
                       : metric_    ? "Hover over a token, or use ← and → in the text."
                                    : "");
    for (TokenText* text : texts_) text->color_by(metric_, scale);
}

void TokenBar::show_token_stats(const TokenText& text, int token) {
    if (token < 0 || !metric_) return;
    readout_->set_text(text.name_of(token) + "  ", text.stats().describe(token, *metric_).join(" · "));
}

void TokenBar::go_to_extreme() {
    if (!metric_) return;
    TokenText* holder = nullptr;
    int found = -1;
    double greatest = -1;
    for (TokenText* text : texts_) {
        const std::vector<double>& values = text->stats().of(*metric_);
        for (int token = 0; token < std::ssize(values); ++token) {
            const double size = std::isnan(values[token]) ? INFINITY : std::abs(values[token]);
            if (size <= greatest || visited_.contains({text, token})) continue;
            holder = text;
            found = token;
            greatest = size;
        }
    }
    if (holder == nullptr) {
        if (!std::exchange(visited_, {}).empty()) go_to_extreme();
        return;
    }
    visited_.emplace(holder, found);
    holder->setFocus(Qt::ShortcutFocusReason);
    holder->go_to(found);
}

}  // namespace reins::ui
