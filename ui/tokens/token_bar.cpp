#include "ui/tokens/token_bar.h"

#include <QAction>
#include <QPainter>
#include <algorithm>
#include <cmath>

#include "app/widgets/formatting.h"
#include "ui/theme/theme.h"
#include "ui/tokens/token_text.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/choice.h"
#include "ui/widgets/text_line.h"

namespace reins::ui {

class TokenLegend : public QWidget {
public:
    TokenLegend() {
        setObjectName("token scale");
        setFont(scaled_font(0.88));
        setFixedWidth(156);
        setToolTip(
            plain_tip("The least and the greatest figure here. Orange is above 0 and blue below; where there "
                      "are both, blue is underlined too. Grey stripes mark a figure that is not finite."));
    }

    void set_scale(const app::TokenScale& scale) {
        scale_ = scale;
        setAccessibleName("From " + app::figure(scale.low) + " to " + app::figure(scale.high));
        update();
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        const QString low = app::figure(scale_.low);
        const QString high = app::figure(scale_.high);
        QRectF bar(0, height() / 2.0 - 5, width(), 10);
        bar.adjust(fontMetrics().horizontalAdvance(low) + 5, 0, -fontMetrics().horizontalAdvance(high) - 5,
                   0);
        const double zero = scale_.low < 0 ? scale_.low / (scale_.low - scale_.high) : 0;
        QLinearGradient shades(bar.topLeft(), bar.topRight());
        shades.setColorAt(0, token_color(scale_.share(scale_.low)));
        shades.setColorAt(1, token_color(scale_.share(scale_.high)));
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
    : choice_(new Choice),
      legend_(new TokenLegend),
      extreme_(make_button("Most extreme", "quiet")),
      readout_(new TextLine) {
    choice_->setObjectName("colour by");
    choice_->setAccessibleName("Colour the tokens by");
    extreme_->setObjectName("most extreme");
    extreme_->setToolTip("Go to the token whose figure is furthest from 0, and then to the next (Ctrl+J)");
    // A button's own shortcut acts late, and drops presses that follow quickly.
    extreme_->addAction(extreme_->text(), QKeySequence("Ctrl+J"), this, &TokenBar::go_to_extreme);
    readout_->setObjectName("token figures");
    readout_->setFont(scaled_font(0.92));
    QHBoxLayout* row = make_row(this);
    for (QWidget* part : std::initializer_list<QWidget*>{choice_, legend_, extreme_}) row->addWidget(part);
    row->addWidget(readout_, 1);
    setFixedHeight(30);
    connect(choice_, &QComboBox::activated, this, [this] {
        const QVariant chosen = choice_->currentData();
        wanted_ =
            chosen.isValid() ? std::optional(static_cast<app::TokenMeasure>(chosen.toInt())) : std::nullopt;
        apply();
    });
    connect(extreme_, &QPushButton::clicked, this, &TokenBar::go_to_extreme);
    take_charge_of({});
}

void TokenBar::take_charge_of(const QList<TokenText*>& texts) {
    for (TokenText* text : std::exchange(texts_, texts)) text->disconnect(this);
    for (TokenText* text : texts_) {
        connect(text, &TokenText::pointed_at, this, [this, text](int token) { tell_of(*text, token); });
        connect(text, &TokenText::extreme_wanted, this, &TokenBar::go_to_extreme);
    }
    choice_->clear();
    for (const app::TokenMeasure measure : app::kTokenMeasures) {
        if (std::ranges::all_of(texts_,
                                [&](const TokenText* text) { return text->figures().of(measure).empty(); }))
            continue;
        choice_->addItem("By " + app::measure_name(measure), static_cast<int>(measure));
        choice_->setItemData(choice_->count() - 1, plain_tip(app::measure_meaning(measure)), Qt::ToolTipRole);
    }
    choice_->setVisible(choice_->count() > 0);
    choice_->addItem("No colours");
    choice_->setCurrentIndex(wanted_ ? std::max(0, choice_->findData(static_cast<int>(*wanted_)))
                                     : choice_->count() - 1);
    apply();
}

void TokenBar::apply() {
    const QVariant chosen = choice_->currentData();
    measure_ =
        chosen.isValid() ? std::optional(static_cast<app::TokenMeasure>(chosen.toInt())) : std::nullopt;
    choice_->setToolTip(choice_->currentData(Qt::ToolTipRole).toString());
    app::TokenScale scale;
    for (const TokenText* text : texts_) {
        if (measure_) scale.widen(text->figures().of(*measure_));
    }
    legend_->set_scale(scale);
    legend_->setVisible(measure_.has_value());
    extreme_->setVisible(measure_.has_value());
    visited_.clear();
    const bool explains = choice_->count() == 1 && !texts_.isEmpty();
    readout_->set_text(explains   ? texts_.front()->figures().absence
                       : measure_ ? "Point at a token, or use ← and → in the text."
                                  : "");
    for (TokenText* text : texts_) text->color_by(measure_, scale);
}

void TokenBar::tell_of(const TokenText& text, int token) {
    if (token < 0 || !measure_) return;
    readout_->set_text(text.name_of(token) + "  ", text.figures().in_words(token, *measure_).join(" · "));
}

void TokenBar::go_to_extreme() {
    if (!measure_) return;
    TokenText* holder = nullptr;
    int found = -1;
    double greatest = -1;
    for (TokenText* text : texts_) {
        const std::vector<double>& figures = text->figures().of(*measure_);
        for (int token = 0; token < std::ssize(figures); ++token) {
            const double size = std::isnan(figures[token]) ? INFINITY : std::abs(figures[token]);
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
