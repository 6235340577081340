#include "ui/alerts/live_change_dialog.h"

#include <QLineEdit>
#include <QScreen>
#include <QScrollArea>
#include <cmath>
#include <utility>

#include "app/backend/backend_call.h"
#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "base/json/json_limits.h"
#include "schema/config/config_file.h"
#include "schema/settings/settings.h"
#include "ui/rewards/weights_preview.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"

namespace reins::ui {
namespace {

QString live_setting_help(const Json& config, const std::string& key) {
    const auto value = [&](const char* other) {
        const Json* found = find_value(config, other);
        return found != nullptr ? *found : Json();
    };
    if (key == "algorithm.kl.coef") {
        return value("algorithm.kl.target").is_null()
                   ? "The penalty per nat of KL from the starting model."
                   : "The coefficient adapts to the KL target, restarting from the value that you type.";
    }
    return value("optimizer.schedule") == Json("constant") && !(value("optimizer.warmup_steps") > 0)
               ? "The size of each update. The optimizer keeps its state."
               : "The peak learning rate. The schedule keeps its shape.";
}

}  // namespace

bool can_preview_weights(const app::AttachedRun& run) {
    if (!run.status() || !run.status()->watched.empty()) return false;
    const Json config = json_or_discarded(run.config_text().toStdString());
    const Json* group_size = find_value(config, "batch.samples_per_prompt");
    return find_value(config, weight_key(0)) != nullptr && group_size != nullptr && *group_size > 1;
}

Json LiveChangeDialog::Field::value() const {
    bool is_number = false;
    const double number = edit->text().toDouble(&is_number);
    return is_number && std::isfinite(number) ? Json(number) : Json(edit->text().toStdString());
}

LiveChangeDialog::LiveChangeDialog(app::AttachedRun& run, const QString& first_setting, QWidget* parent)
    : QDialog(parent),
      run_(run),
      config_(json_or_discarded(run.config_text().toStdString())),
      error_banner_(new Banner),
      apply_(make_button(run.accepts_changes() ? "Apply" : "Fork with these weights…", "primary")) {
    const bool is_live = run.accepts_changes();
    setAttribute(Qt::WA_DeleteOnClose);
    setObjectName("live change");
    setWindowTitle((is_live ? "Adjust " : "Reward weights of ") + run.name());
    QVBoxLayout* column = make_column(this, {kPageMargin, 16, kPageMargin, 16}, 10);
    QWidget* fields = make_fields(is_live);
    if (can_preview_weights(run)) {
        QScrollArea* scroll_area = make_scroll_area(fields);
        scroll_area->setFocusPolicy(Qt::NoFocus);
        scroll_area->setFixedWidth(250);
        preview_ = new WeightsPreview(run.sample_service());
        QHBoxLayout* row = make_row(nullptr, {}, kPageMargin);
        row->addWidget(scroll_area);
        row->addWidget(preview_, 1);
        column->addLayout(row, 1);
        resize(QSize(1160, 640).boundedTo(screen()->availableSize()));
    } else {
        fields->setFixedWidth(380);
        column->addWidget(fields);
        column->setSizeConstraint(QLayout::SetFixedSize);
    }

    const bool can_act = is_live || (run.status() && run.status()->checkpoint_step);
    QPushButton* cancel = make_button(can_act ? "Cancel" : "Close");
    apply_->setObjectName(is_live ? "apply change" : "fork with weights");
    apply_->setDefault(true);
    QHBoxLayout* buttons = make_row();
    if (!can_act) buttons->addWidget(make_label("The run has no checkpoint to fork from.", "muted"));
    buttons->addStretch();
    buttons->addWidget(cancel);
    buttons->addWidget(apply_);
    column->addWidget(error_banner_);
    column->addLayout(buttons);
    if (!can_act) apply_->hide();
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    connect(apply_, &QPushButton::clicked, this,
            is_live ? &LiveChangeDialog::apply : &LiveChangeDialog::fork);

    const std::optional<LiveSetting> first = find_live_setting(config_, first_setting.toStdString());
    for (const Field& field : fields_) {
        if (&field == fields_.data() || (first && first->key == field.setting.key))
            field.edit->setFocus(Qt::TabFocusReason);
    }
}

QWidget* LiveChangeDialog::make_fields(bool is_live) {
    auto* box = new QWidget;
    QVBoxLayout* column = make_column(box, {}, 4);
    column->addWidget(make_paragraph(
        is_live ? "A change takes effect at the next step, and is marked on the curves."
                : "The run is not training. New weights can start a fork from its last checkpoint."));
    const auto add_heading = [column](const QString& text) {
        column->addSpacing(10);
        column->addWidget(make_label(text, "heading"));
    };
    bool has_weights = false;
    for (const LiveSetting& setting : live_settings(config_)) {
        if (!setting.reward.empty()) {
            if (!std::exchange(has_weights, true)) add_heading("Reward weights");
            const QString name = app::one_line(app::qt(setting.reward));
            QLineEdit* edit = add_field(setting, "Weight of " + name);
            edit->setFixedWidth(90);
            connect(edit, &QLineEdit::textEdited, this, &LiveChangeDialog::preview_weights);
            QHBoxLayout* row = make_row();
            row->addWidget(make_label(fontMetrics().elidedText(name, Qt::ElideMiddle, 135)), 1);
            row->addWidget(edit);
            column->addLayout(row);
        } else if (is_live) {
            const QString label = app::qt(find_setting(setting.key)->label);
            add_heading(label);
            column->addWidget(add_field(setting, label));
            column->addWidget(make_paragraph(live_setting_help(config_, setting.key), "muted"));
        }
    }
    if (has_weights) {
        column->addWidget(
            make_paragraph("0 only logs a reward. Evaluation uses the new weights too, so totals before and "
                           "after a change are not comparable.",
                           "muted"));
    }
    column->addStretch();
    return box;
}

QLineEdit* LiveChangeDialog::add_field(const LiveSetting& setting, const QString& label) {
    auto* edit = new QLineEdit(app::qt(find_value(config_, setting.key)->dump()));
    edit->setObjectName(app::qt(setting.key));
    edit->setAccessibleName(label);
    edit->setToolTip(edit->objectName());
    fields_.push_back({setting, edit});
    return edit;
}

void LiveChangeDialog::preview_weights() {
    if (preview_ == nullptr) return;
    Json weights = Json::object();
    for (const Field& field : fields_) {
        if (field.setting.reward.empty()) continue;
        if (!field.value().is_number()) return preview_->show_invalid_weight();
        if (field.value() != *find_value(config_, field.setting.key))
            weights[field.setting.key] = field.value();
    }
    preview_->show_weights(weights);
}

Json LiveChangeDialog::checked_change() {
    Json change = Json::object();
    QStringList errors;
    for (const Field& field : fields_) {
        if (!field.edit->isModified()) continue;
        const std::vector<Problem> problems =
            check_live_change(config_, Json::object({{field.setting.key, field.value()}}));
        set_style_property(field.edit, "refused", !problems.empty());
        for (const Problem& problem : problems)
            errors << field.edit->accessibleName() + ": " + app::qt(problem.message + " " + problem.fix);
        change[field.setting.key] = field.value();
    }
    if (change.empty()) errors << "Type a new value first.";
    error_banner_->show_message(errors.join('\n'));
    return errors.isEmpty() ? change : Json::object();
}

void LiveChangeDialog::apply() {
    const Json change = checked_change();
    if (change.empty()) return;
    QStringList arguments{"set", run_.folder()};
    for (const auto& [key, value] : change.items()) arguments << app::qt(key + "=" + value.dump());
    apply_->setEnabled(false);
    new app::BackendCall(run_.host(), this, arguments, [this](const app::BackendReply& reply) {
        apply_->setEnabled(true);
        if (reply.status != 0) return error_banner_->show_message(reply.errors);
        emit changed(reply.errors);
        accept();
    });
}

void LiveChangeDialog::fork() {
    if (checked_change().empty()) return;
    // All of them, since the checkpoint may have older weights than the run ended with.
    QMap<QString, double> weights;
    for (const Field& field : fields_) weights[app::qt(field.setting.reward)] = field.edit->text().toDouble();
    accept();
    emit fork_requested(weights);
}

}  // namespace reins::ui
