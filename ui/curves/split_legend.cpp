#include "ui/curves/split_legend.h"

#include <QGridLayout>
#include <QPainter>

#include "app/curves/sample_splits.h"
#include "app/widgets/formatting.h"
#include "schema/records/metrics.h"
#include "ui/curves/value_style.h"
#include "ui/theme/theme.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/text_line.h"

namespace reins::ui {
namespace {

constexpr int kLegendColumns = 3;

class ValueSwatch : public QWidget {
public:
    explicit ValueSwatch(qsizetype place) : place_(place) { setFixedSize(26, 16); }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.translate(QRectF(rect()).center());
        painter.setPen(QPen(value_color(place_), 2, Qt::SolidLine, Qt::RoundCap));
        painter.drawLine(-11, 0, 11, 0);
        painter.scale(1.6, 1.6);
        painter.fillPath(value_shape(place_), value_color(place_));
    }

private:
    qsizetype place_;
};

QString value_name(const QString& value) {
    return value.trimmed().isEmpty() ? '"' + app::one_line(value) + '"' : app::one_line(value);
}

}  // namespace

QString value_figures(const app::SampleSplits& splits, const QString& value, const QString& metric,
                      int step) {
    const std::optional<double> held_out = splits.series(value, app::held_out_name(metric)).value_at(step);
    return app::figure(splits.series(value, metric).value_at(step)) +
           (held_out ? " · held out " + app::figure(held_out) : "");
}

SplitLegend::SplitLegend(const app::SampleSplits& splits)
    : splits_(splits), title_(new TextLine), grid_(new QGridLayout) {
    setObjectName("split legend");
    setProperty("role", "card");
    title_->setFont(scaled_font(0.92));
    grid_->setHorizontalSpacing(16);
    grid_->setVerticalSpacing(4);
    for (int i = 0; i < kLegendColumns; ++i) grid_->setColumnStretch(i, 1);
    QVBoxLayout* column = make_column(this, {14, 8, 14, 9}, 4);
    column->addWidget(title_);
    column->addLayout(grid_);
    connect(&splits, &app::SampleSplits::changed, this, &SplitLegend::list_values);
    list_values();
}

void SplitLegend::list_values() {
    for (QLabel* figure : std::exchange(figures_, {})) delete figure->parentWidget();
    for (const QString& value : splits_.values()) {
        const int place = static_cast<int>(figures_.size());
        auto* entry = new QWidget;
        entry->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        entry->setToolTip(plain_tip(value.left(1000)));
        QLabel* name =
            make_label(fontMetrics().elidedText(value_name(value), Qt::ElideMiddle, 125), "strong");
        figures_ << make_label({}, "muted");
        figures_.back()->setObjectName("reward of " + value);
        QHBoxLayout* row = make_row(entry, {}, 6);
        row->addWidget(new ValueSwatch(place));
        row->addWidget(name);
        row->addSpacing(4);
        row->addWidget(figures_.back(), 1);
        grid_->addWidget(entry, place / kLegendColumns, place % kLegendColumns);
    }
    show_step(step_, metric_);
    setHidden(figures_.isEmpty());
}

void SplitLegend::show_step(int step, const QString& metric) {
    step_ = step;
    metric_ = metric;
    const QString label = app::qt(describe_metric(metric.toStdString()).value_or(Metric{}).label);
    QString title = QString("%1 by %2 at step %3").arg(label, splits_.column(), QString::number(step));
    if (splits_.steps_in_a_point() > 1)
        title += QString(" · means over %1 steps").arg(splits_.steps_in_a_point());
    if (const int64_t left = splits_.samples_without_value(); left > 0)
        title += QString(" · on no line: %1 without this column").arg(app::counted(left, "sample"));
    title_->set_text(title);
    for (qsizetype i = 0; i < figures_.size(); ++i) {
        figures_[i]->setText(value_figures(splits_, splits_.values()[i], metric, step));
    }
}

}  // namespace reins::ui
