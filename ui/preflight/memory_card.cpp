#include "ui/preflight/memory_card.h"

#include <QGridLayout>
#include <QPainter>
#include <QPainterPath>
#include <array>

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

struct ShownMemoryPart {
    const char* title;
    int64_t MemoryParts::*bytes;
};

constexpr std::array<ShownMemoryPart, 6> kShownMemoryParts = {{{"Weights", &MemoryParts::weights},
                                                               {"Optimizer", &MemoryParts::optimizer},
                                                               {"Activations", &MemoryParts::activations},
                                                               {"KV cache", &MemoryParts::kv_cache},
                                                               {"Logits", &MemoryParts::logits},
                                                               {"Other", &MemoryParts::other}}};

QColor memory_part_color(size_t part) {
    constexpr std::array color_indices = {0, 1, 2, 3, 5};
    return part < color_indices.size() ? value_color(color_indices.at(part))
                                       : blend(colors().muted, colors().surface, 0.7);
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

// The full width is the free memory. If the estimate exceeds it, a line marks the limit and the excess is
// hatched.
class MemoryBar : public QWidget {
public:
    explicit MemoryBar(MemoryEstimate estimate) : estimate_(std::move(estimate)) { setFixedHeight(20); }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        const QRectF bar = QRectF(rect()).adjusted(0, 3, 0, -3);
        const double scale =
            bar.width() / static_cast<double>(std::max(estimate_.per_rank_bytes, estimate_.usable_bytes));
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
        for (size_t part = 0; part < kShownMemoryParts.size(); ++part) {
            const double right =
                left + scale * static_cast<double>(estimate_.parts.*kShownMemoryParts.at(part).bytes);
            if (right > left) fill(left, right - left > 3 ? right - 1 : right, memory_part_color(part));
            left = right;
        }
        if (!estimate_.is_over()) return;
        const double limit = scale * static_cast<double>(estimate_.usable_bytes);
        fill(limit, bar.right(), QBrush(colors().surface, Qt::BDiagPattern));
        painter.fillRect(QRectF(limit - 1, 0, 2, height()), colors().text);
    }

private:
    MemoryEstimate estimate_;
};

}  // namespace

MemoryCard::MemoryCard(app::ConfigDraft& draft, const app::Preflight& preflight)
    : SideCard("Memory per rank"),
      draft_(draft),
      preflight_(preflight),
      expand_button_(make_button({}, "quiet")),
      suggestions_(new QWidget) {
    setObjectName("memory");
    expand_button_->setObjectName("ways to fit");
    make_column(suggestions_, {}, 8);
    layout()->addWidget(expand_button_);
    layout()->setAlignment(expand_button_, Qt::AlignLeft);
    layout()->addWidget(suggestions_);
    connect(expand_button_, &QPushButton::clicked, this,
            [this] { show_suggestions(suggestions_->isHidden()); });
    connect(&preflight, &app::Preflight::changed, this, &MemoryCard::on_preflight_changed);
    show_suggestions(false);
    show_estimate();
}

void MemoryCard::on_preflight_changed() {
    setEnabled(preflight_.is_current() || !estimate_);
    const std::optional<MemoryEstimate> before = std::exchange(estimate_, preflight_.report().memory);
    if (estimate_ == before) return;
    if (estimate_ && estimate_->is_over() && !(before && before->is_over())) show_suggestions(true);
    show_estimate();
}

void MemoryCard::show_estimate() {
    clear();
    clear_layout(suggestions_->layout());
    expand_button_->setVisible(estimate_ && !estimate_->fits.empty());
    if (expand_button_->isHidden()) show_suggestions(false);
    if (!estimate_) {
        add_note("Memory is estimated once the check has read the models.");
        return;
    }
    set_value(app::format_size(estimate_->per_rank_bytes));
    body()->addWidget(new MemoryBar(*estimate_));
    if (const int64_t usable = estimate_->usable_bytes; usable > 0) {
        auto* verdict = new StateBadge(
            estimate_->is_over()
                ? Badge{Icon::Alert, ColorRole::Danger,
                        QString("%1 over the %2 usable")
                            .arg(app::format_size(estimate_->per_rank_bytes - usable),
                                 app::format_size(usable))}
                : Badge{Icon::Check, ColorRole::Good,
                        QString("%1 of the %2 usable")
                            .arg(app::percent(estimate_->per_rank_bytes, usable), app::format_size(usable))});
        verdict->setObjectName("memory verdict");
        body()->addWidget(verdict);
    }
    add_legend();
    expand_button_->setText(app::counted(std::ssize(estimate_->fits), "way") + " to save memory");
    int number = 0;
    for (const MemoryFit& suggestion : estimate_->fits) {
        QPushButton* apply = make_button("Apply", "small");
        apply->setObjectName(QString("fit %1").arg(number++));
        apply->setToolTip(plain_tooltip(app::describe_setting_changes(suggestion.changes)));
        apply->setAccessibleName(app::qt(suggestion.label));
        connect(apply, &QPushButton::clicked, this, [this, suggestion] { draft_.apply(suggestion.changes); });
        bool is_locked = false;
        for (const auto& change : suggestion.changes.items())
            is_locked = is_locked || draft_.is_locked(change.key());
        apply->setEnabled(!is_locked);
        if (is_locked) apply->setText("Not in a fork");
        const bool fits = estimate_->is_over() && suggestion.per_rank_bytes <= estimate_->usable_bytes;
        QVBoxLayout* labels = make_column(nullptr, {}, 0);
        labels->addWidget(make_paragraph(app::qt(suggestion.label)));
        labels->addWidget(make_label(
            "needs " + app::format_size(suggestion.per_rank_bytes) + (fits ? ", which fits" : ""), "note"));
        auto* entry = new QWidget;
        QHBoxLayout* row = make_row(entry);
        row->addLayout(labels, 1);
        row->addWidget(apply);
        suggestions_->layout()->addWidget(entry);
    }
    chain_tab_order(suggestions_->layout(), expand_button_);
}

void MemoryCard::add_legend() {
    auto* legend = new QWidget;
    auto* grid = new QGridLayout(legend);
    grid->setContentsMargins(2, 2, 0, 0);
    grid->setHorizontalSpacing(18);
    grid->setVerticalSpacing(3);
    for (int part = 0; part < std::ssize(kShownMemoryParts); ++part) {
        QHBoxLayout* row = make_row(nullptr, {}, 6);
        row->addWidget(new PartSwatch(part));
        row->addWidget(make_label(kShownMemoryParts.at(part).title, "note"), 1);
        const int64_t bytes = estimate_->parts.*kShownMemoryParts.at(part).bytes;
        QLabel* size = make_label(bytes > 0 ? app::format_size(bytes) : "–");
        size->setFont(scaled_font(0.92));
        row->addWidget(size);
        grid->addLayout(row, part % 3, part / 3);
        grid->setColumnStretch(part / 3, 1);
    }
    body()->addWidget(legend);
}

void MemoryCard::show_suggestions(bool shown) {
    suggestions_->setVisible(shown);
    expand_button_->setIcon(make_icon(shown ? Icon::Down : Icon::Right, ColorRole::Accent));
}

}  // namespace reins::ui
