#include "ui/preflight/memory_card.h"

#include <QGridLayout>
#include <QPainter>
#include <QPainterPath>

#include "app/editor/config_draft.h"
#include "app/editor/field_text.h"
#include "app/preflight/preflight.h"
#include "app/widgets/formatting.h"
#include "ui/curves/value_style.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/state_badge.h"
#include "ui/widgets/tab_order.h"

namespace reins::ui {
namespace {

constexpr std::array<const char*, app::kMemoryParts.size()> kMemoryPartTitles = {
    "Weights", "Optimizer", "Activations", "KV cache", "Logits", "Other"};

QColor memory_part_color(size_t part) {
    constexpr std::array places = {0, 1, 2, 3, 5};
    return part < places.size() ? value_color(places.at(part)) : blend(colors().muted, colors().surface, 0.7);
}

class PartSwatch : public QWidget {
public:
    explicit PartSwatch(size_t part) : part_(part) { setFixedSize(9, 9); }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(Qt::NoPen);
        painter.setBrush(memory_part_color(part_));
        painter.drawRoundedRect(rect(), 2, 2);
    }

private:
    size_t part_;
};

// As wide as what is free. Where that is not enough, a line marks it, and the excess is hatched.
class MemoryBar : public QWidget {
public:
    explicit MemoryBar(app::MemoryFigures figures) : figures_(std::move(figures)) { setFixedHeight(20); }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        const QRectF bar = QRectF(rect()).adjusted(0, 3, 0, -3);
        const double scale =
            bar.width() / static_cast<double>(std::max(figures_.bytes, figures_.available.value_or(0)));
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setOpacity(isEnabled() ? 1 : 0.45);
        QPainterPath outline;
        outline.addRoundedRect(bar, 4, 4);
        const auto fill = [&](double from, double to, const QBrush& brush) {
            QPainterPath span;
            span.addRect(from, 0, to - from, height());
            painter.fillPath(outline.intersected(span), brush);
        };
        painter.fillPath(outline, blend(colors().border, colors().surface, 0.7));
        double left = 0;
        for (size_t part = 0; part < figures_.parts.size(); ++part) {
            const double right = left + scale * static_cast<double>(figures_.parts.at(part));
            if (right > left) fill(left, right - left > 3 ? right - 1 : right, memory_part_color(part));
            left = right;
        }
        if (!figures_.is_over()) return;
        const double limit = scale * static_cast<double>(*figures_.available);
        fill(limit, bar.right(), QBrush(colors().surface, Qt::BDiagPattern));
        painter.fillRect(QRectF(limit - 1, 0, 2, height()), colors().text);
    }

private:
    app::MemoryFigures figures_;
};

}  // namespace

MemoryCard::MemoryCard(app::ConfigDraft& draft, const app::Preflight& preflight)
    : SideCard("Memory per rank"),
      draft_(draft),
      preflight_(preflight),
      fold_(make_button({}, "quiet")),
      ways_(new QWidget) {
    setObjectName("memory");
    fold_->setObjectName("ways to fit");
    make_column(ways_, {}, 8);
    layout()->addWidget(fold_);
    layout()->setAlignment(fold_, Qt::AlignLeft);
    layout()->addWidget(ways_);
    connect(fold_, &QPushButton::clicked, this, [this] { show_ways(ways_->isHidden()); });
    connect(&preflight, &app::Preflight::changed, this, &MemoryCard::follow_check);
    show_ways(false);
    show_figures();
}

void MemoryCard::follow_check() {
    setEnabled(preflight_.is_current() || !figures_);
    const std::optional<app::MemoryFigures> before = std::exchange(figures_, preflight_.report().memory);
    if (figures_ == before) return;
    if (figures_ && figures_->is_over() && !(before && before->is_over())) show_ways(true);
    show_figures();
}

void MemoryCard::show_figures() {
    clear();
    clear_layout(ways_->layout());
    fold_->setVisible(figures_ && !figures_->ways.empty());
    if (fold_->isHidden()) show_ways(false);
    if (!figures_) {
        add_note("It is estimated once the check has read the models.");
        return;
    }
    set_figure(app::size_in_words(figures_->bytes));
    body()->addWidget(new MemoryBar(*figures_));
    if (const std::optional<int64_t> usable = figures_->available) {
        auto* verdict = new MarkLabel(
            figures_->is_over()
                ? Mark{Glyph::Alert, Tone::Danger,
                       QString("%1 over the %2 usable")
                           .arg(app::size_in_words(figures_->bytes - *usable), app::size_in_words(*usable))}
                : Mark{Glyph::Check, Tone::Good,
                       QString("%1 of the %2 usable")
                           .arg(app::percent(figures_->bytes, *usable), app::size_in_words(*usable))});
        verdict->setObjectName("memory verdict");
        body()->addWidget(verdict);
    }
    add_legend();
    fold_->setText(app::counted(std::ssize(figures_->ways), "way") + " to need less");
    int number = 0;
    for (const app::WayToFit& way : figures_->ways) {
        QPushButton* apply = make_button("Apply", "small");
        apply->setObjectName(QString("fit %1").arg(number++));
        apply->setToolTip(plain_tip(app::changes_in_words(way.changes)));
        apply->setAccessibleName(way.label);
        connect(apply, &QPushButton::clicked, this, [this, way] { draft_.apply(way.changes); });
        const bool is_enough = figures_->is_over() && way.bytes <= *figures_->available;
        QVBoxLayout* words = make_column(nullptr, {}, 0);
        words->addWidget(make_paragraph(way.label));
        words->addWidget(
            make_label("needs " + app::size_in_words(way.bytes) + (is_enough ? ", which fits" : ""), "note"));
        auto* entry = new QWidget;
        QHBoxLayout* row = make_row(entry);
        row->addLayout(words, 1);
        row->addWidget(apply);
        ways_->layout()->addWidget(entry);
    }
    chain_tab_order(ways_->layout(), fold_);
}

void MemoryCard::add_legend() {
    auto* legend = new QWidget;
    auto* grid = new QGridLayout(legend);
    grid->setContentsMargins(2, 2, 0, 0);
    grid->setHorizontalSpacing(18);
    grid->setVerticalSpacing(3);
    for (int part = 0; part < std::ssize(kMemoryPartTitles); ++part) {
        QHBoxLayout* row = make_row(nullptr, {}, 6);
        row->addWidget(new PartSwatch(part));
        row->addWidget(make_label(kMemoryPartTitles.at(part), "note"), 1);
        QLabel* size =
            make_label(figures_->parts.at(part) > 0 ? app::size_in_words(figures_->parts.at(part)) : "–");
        size->setFont(scaled_font(0.92));
        row->addWidget(size);
        grid->addLayout(row, part % 3, part / 3);
        grid->setColumnStretch(part / 3, 1);
    }
    body()->addWidget(legend);
}

void MemoryCard::show_ways(bool shown) {
    ways_->setVisible(shown);
    fold_->setIcon(glyph_icon(shown ? Glyph::Down : Glyph::Right, Tone::Accent));
}

}  // namespace reins::ui
