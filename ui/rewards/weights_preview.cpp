#include "ui/rewards/weights_preview.h"

#include <QLocale>
#include <utility>

#include "app/samples/sample_search.h"
#include "app/widgets/formatting.h"
#include "ui/rewards/group_view.h"
#include "ui/samples/bounds_field.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/combo_box.h"
#include "ui/widgets/notice_stack.h"

namespace reins::ui {

struct WeightsPreview::Result {
    index::ReweightReply counts;
    std::vector<app::GroupTable> examples;
};

WeightsPreview::WeightsPreview(app::SampleService& service)
    : service_(service),
      steps_(new BoundsField("step", false)),
      content_(new QWidget),
      notice_(new NoticeStack(content_)),
      remarks_(make_paragraph({}, "warning")),
      example_(new ComboBox),
      group_(new GroupView("Example group")),
      group_notice_(new NoticeStack(group_)) {
    setObjectName("weights preview");
    steps_->setObjectName("preview steps");
    steps_->setPlaceholderText("All steps");
    steps_->setFixedWidth(110);
    remarks_->setObjectName("preview remarks");
    example_->setObjectName("example group");
    example_->setAccessibleName("Example group, the most affected first");
    example_->setToolTip(example_->accessibleName());
    example_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);

    QHBoxLayout* stats = make_row();
    for (size_t i = 0;
         const char* name : {"reordered groups", "changed best", "flipped advantages", "tied groups"}) {
        Stat& stat = stats_.at(i++);
        stat = {make_label({}, "heading"), make_label({}, "note")};
        stat.value->setObjectName(name);
        QFrame* card = make_frame("card");
        QVBoxLayout* lines = make_column(card, {12, 8, 12, 8}, 0);
        lines->addWidget(stat.value);
        lines->addWidget(stat.caption);
        stats->addWidget(card, 1);
    }
    QVBoxLayout* parts = make_column(content_, {}, 8);
    parts->addLayout(stats);
    parts->addWidget(remarks_);
    parts->addWidget(example_);
    parts->addWidget(group_notice_, 1);
    QHBoxLayout* heading = make_row();
    heading->addWidget(make_label("The recorded groups under the new weights", "heading"), 1);
    heading->addWidget(steps_);
    QVBoxLayout* column = make_column(this, {}, 8);
    column->addLayout(heading);
    column->addWidget(notice_, 1);

    debounce_timer_.setSingleShot(true);
    debounce_timer_.setInterval(150);
    connect(&debounce_timer_, &QTimer::timeout, this, &WeightsPreview::request);
    connect(steps_, &BoundsField::bounds_edited, this, [this] {
        if (!weights_.empty()) show_weights(weights_);
    });
    connect(example_, &QComboBox::currentIndexChanged, this, [this](int example) {
        if (example >= 0) group_->show_group(examples_.at(example));
    });
    show_weights(Json::object());
}

void WeightsPreview::cancel() {
    debounce_timer_.stop();
    service_.cancel(std::exchange(request_id_, 0));
}

void WeightsPreview::show_weights(const Json& weights) {
    cancel();
    weights_ = weights;
    if (weights_.empty()) {
        return notice_->show_notice("Type a new weight",
                                    "You will see which groups it would reorder, before anything changes.");
    }
    // The last result stays, greyed out, so that typing does not cause flicker.
    content_->setEnabled(false);
    if (!content_->isVisible()) notice_->show_notice("Comparing the groups…", {});
    debounce_timer_.start();
}

void WeightsPreview::show_invalid_weight() {
    cancel();
    weights_ = Json::object();
    notice_->show_notice("A weight is not a number", "Type one such as 0.5, 0 or -1.");
}

void WeightsPreview::request() {
    const auto parse = [](index::ReweightReply reply) {
        std::vector<app::GroupTable> examples;
        for (const index::ReweightedGroup& group : std::exchange(reply.examples, {}))
            examples.push_back(app::reweighted_group(group));
        return Result{std::move(reply), std::move(examples)};
    };
    request_id_ = service_.query(
        this,
        index::ReweightRequest{.weights = weights_, .filter = app::filter_json({.step = steps_->bounds()})},
        parse, [this](Result result) { show_result(std::move(result)); },
        [this](const QString& why) {
            notice_->show_notice("The groups cannot be compared", why + "\nType a weight to try again.");
        },
        {.waits_for_index = true, .channel = "reweight"});
}

void WeightsPreview::show_result(Result result) {
    const index::ReweightReply& counts = result.counts;
    if (counts.groups == 0) {
        return notice_->show_notice("No group to compare",
                                    steps_->bounds().is_unbounded()
                                        ? "No training step with these rewards has been recorded yet."
                                        : "Widen the range of steps, or clear it.");
    }
    const auto number = [](int64_t count) { return QLocale(QLocale::English).toString(qlonglong{count}); };
    const auto show_stat = [&](size_t stat, const QString& value, const QString& caption) {
        stats_.at(stat).value->setText(value);
        stats_.at(stat).caption->setText(caption);
    };
    show_stat(0, number(counts.reordered) + " of " + number(counts.groups), "groups change order");
    show_stat(1, number(counts.best_changed) + " of " + number(counts.groups), "get another best response");
    show_stat(2, number(counts.flipped.value_or(0)) + " of " + number(counts.samples),
              "advantages flip sign");
    show_stat(3, number(counts.before.tied) + " → " + number(counts.after.tied),
              "groups with all scores equal");
    stats_[2].value->parentWidget()->setVisible(counts.flipped.has_value());

    QStringList remarks;
    if (const int64_t more = counts.after.unscored - counts.before.unscored; more > 0)
        remarks << app::counted(more, "more sample") + " would have no reward, and be dropped from training.";
    if (counts.skipped > 0)
        remarks << "Skipped " + app::counted(counts.skipped, "group") + " recorded with other rewards.";
    remarks_->setText(remarks.join(' '));
    remarks_->setVisible(!remarks.isEmpty());

    content_->setEnabled(true);
    notice_->show_content();
    example_->clear();
    examples_ = std::move(result.examples);
    example_->setVisible(!examples_.empty());
    if (examples_.empty()) {
        return group_notice_->show_notice(
            "Every group keeps its order",
            "These weights change no response's place, and no advantage's sign.");
    }
    group_notice_->show_content();
    for (const app::GroupTable& group : examples_) {
        example_->addItem(QString("Example %1 · step %2 · ").arg(example_->count() + 1).arg(group.step) +
                          app::one_line(group.prompt.left(120)));
    }
}

}  // namespace reins::ui
