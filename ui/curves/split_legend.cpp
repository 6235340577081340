#include "ui/curves/split_legend.h"

#include <QGridLayout>
#include <QPainter>

#include "app/curves/metric_history.h"
#include "app/curves/sample_splits.h"
#include "app/widgets/formatting.h"
#include "schema/records/metrics.h"
#include "ui/curves/line_style.h"
#include "ui/theme/theme.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/elided_label.h"

namespace reins::ui {
namespace {

constexpr int kLegendColumns = 3;

class ValueSwatch : public QWidget {
public:
    explicit ValueSwatch(qsizetype index) : index_(index) { setFixedSize(26, 16); }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        paint_swatch(painter, QRectF(rect()).center(), nth_style(index_));
    }

private:
    qsizetype index_;
};

QString value_name(const QString& value) {
    return value.trimmed().isEmpty() ? '"' + app::one_line(value) + '"' : app::one_line(value);
}

}  // namespace

QString format_split_metric(const app::SampleSplits& splits, const QString& value, const QString& metric,
                            int step) {
    const app::Series& evals = splits.series(value, app::eval_metric_name(metric));
    return app::format_number(splits.series(value, metric).value_at(step)) +
           (evals.index_at(step) ? " · eval " + app::format_value_at(evals, step) : "");
}

SplitLegend::SplitLegend(const app::SampleSplits& splits)
    : splits_(splits), title_(new ElidedLabel), grid_(new QGridLayout) {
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
    for (QLabel* label : std::exchange(values_, {})) delete label->parentWidget();
    for (const QString& value : splits_.values()) {
        const int index = static_cast<int>(values_.size());
        auto* entry = new QWidget;
        entry->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        entry->setToolTip(plain_tooltip(value.left(1000)));
        QLabel* name =
            make_label(fontMetrics().elidedText(value_name(value), Qt::ElideMiddle, 125), "strong");
        values_ << make_label({}, "muted");
        values_.back()->setObjectName("reward of " + value);
        QHBoxLayout* row = make_row(entry, {}, 6);
        row->addWidget(new ValueSwatch(index));
        row->addWidget(name);
        row->addSpacing(4);
        row->addWidget(values_.back(), 1);
        grid_->addWidget(entry, index / kLegendColumns, index % kLegendColumns);
    }
    show_step(step_, metric_);
    setHidden(values_.isEmpty());
}

void SplitLegend::show_step(int step, const QString& metric) {
    step_ = step;
    metric_ = metric;
    const QString label = app::qt(describe_metric(metric.toStdString()).value_or(Metric{}).label);
    QString title = QString("%1 by %2 at step %3").arg(label, splits_.column(), QString::number(step));
    if (splits_.steps_per_point() > 1)
        title += QString(" · means over %1 steps").arg(splits_.steps_per_point());
    if (const int64_t missing = splits_.samples_without_value(); missing > 0)
        title += QString(" · not plotted: %1 without this column").arg(app::counted(missing, "sample"));
    title_->set_text(title);
    for (qsizetype i = 0; i < values_.size(); ++i) {
        values_[i]->setText(format_split_metric(splits_, splits_.values()[i], metric, step));
    }
}

}  // namespace reins::ui
