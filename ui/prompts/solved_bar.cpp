#include "ui/prompts/solved_bar.h"

#include <QLineEdit>
#include <QLocale>
#include <cmath>

#include "app/widgets/formatting.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/combo_box.h"

namespace reins::ui {

SolvedBar::SolvedBar()
    : opening_(make_label("A sample is solved if")),
      reward_(new ComboBox),
      comparison_(make_label({})),
      threshold_(new QLineEdit),
      origin_(make_label({}, "note")) {
    reward_->setObjectName("solved reward");
    reward_->setAccessibleName("The reward that decides whether a sample is solved");
    reward_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    reward_->setMaximumWidth(220);
    reward_->hide();
    comparison_->setObjectName("solved comparison");
    threshold_->setObjectName("solved threshold");
    threshold_->setAccessibleName("The threshold for a solved sample");
    threshold_->setToolTip("Type a number and press Enter. Empty it to let Reins choose.");
    threshold_->setFixedWidth(76);
    origin_->setObjectName("solved origin");
    origin_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    QHBoxLayout* row = make_row(this, {}, 6);
    for (QWidget* widget : std::initializer_list<QWidget*>{opening_, reward_, comparison_, threshold_})
        row->addWidget(widget);
    row->addWidget(origin_, 1);

    // Another reward has another scale, so its threshold is chosen again.
    connect(reward_, &QComboBox::activated, this,
            [this] { emit chosen({.reward = reward_->currentData().toString().toStdString()}); });
    connect(threshold_, &QLineEdit::editingFinished, this, &SolvedBar::read_threshold);
}

void SolvedBar::read_threshold() {
    if (!threshold_->isModified()) return;
    const QString text = threshold_->text().trimmed().replace(u'−', '-');
    bool is_number = false;
    const double number = text.toDouble(&is_number);
    const bool is_refused = !text.isEmpty() && !(is_number && std::isfinite(number));
    set_style_property(threshold_, "refused", is_refused);
    if (is_refused) return origin_->setText("Type a number such as 0.5, or empty the field.");
    threshold_->setModified(false);
    emit chosen({rule_.reward, text.isEmpty() ? std::nullopt : std::optional(number)});
}

void SolvedBar::show_rule(const index::SolvedRule& rule, const std::vector<std::string>& rewards) {
    rule_ = rule;
    const bool has_choice = rule.measure == index::Measure::Reward && rewards.size() > 1;
    reward_->setVisible(has_choice);
    if (has_choice && reward_->count() != std::ssize(rewards) + 1) {
        reward_->clear();
        reward_->addItem("the total reward", QString(""));
        for (const std::string& name : rewards) reward_->addItem(app::one_line(app::qt(name)), app::qt(name));
    }
    reward_->setCurrentIndex(rule.reward.empty() ? 0 : reward_->findData(app::qt(rule.reward)));
    opening_->setText(has_choice ? QString("A sample is solved if")
                                 : "A sample is solved if " + app::qt(rule.subject()));
    comparison_->setText(app::qt(rule.comparison()));
    if (threshold_->isModified()) return;  // the user is typing
    threshold_->setText(QString::number(rule.threshold, 'g', QLocale::FloatingPointShortest));
    origin_->setText(app::qt(rule.origin));
}

}  // namespace reins::ui
