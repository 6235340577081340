#include "ui/alerts/live_change_dialog.h"

#include <QLineEdit>

#include "app/backend/backend_call.h"
#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "base/json/json_limits.h"
#include "schema/config/config_file.h"
#include "schema/config/live_settings.h"
#include "schema/settings/settings.h"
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

LiveChangeDialog::LiveChangeDialog(app::AttachedRun& run, const QString& first_setting, QWidget* parent)
    : QDialog(parent), run_(run), error_banner_(new Banner), apply_(make_button("Apply", "primary")) {
    setAttribute(Qt::WA_DeleteOnClose);
    setObjectName("live change");
    setWindowTitle("Adjust " + run.name());
    QVBoxLayout* column = make_column(this, {kPageMargin, 16, kPageMargin, 16}, 4);
    column->addWidget(make_paragraph("A change takes effect at the next step, and is marked on the curves."));
    column->addStrut(380);
    column->setSizeConstraint(QLayout::SetFixedSize);

    const Json config = json_or_discarded(run.config_text().toStdString());
    for (const char* key : {"optimizer.lr", "algorithm.kl.coef"}) {
        const Json* value = find_value(config, key);
        if (value == nullptr) continue;
        auto* field = new QLineEdit(app::qt(value->dump()));
        field->setObjectName(key);
        field->setAccessibleName(app::qt(find_setting(key)->label));
        field->setToolTip(key);
        column->addSpacing(10);
        column->addWidget(make_label(field->accessibleName(), "heading"));
        column->addWidget(field);
        column->addWidget(make_paragraph(live_setting_help(config, key), "muted"));
        if (fields_.empty() || first_setting == key) field->setFocus(Qt::TabFocusReason);
        fields_.push_back(field);
    }

    QPushButton* cancel = make_button("Cancel");
    apply_->setObjectName("apply change");
    apply_->setDefault(true);
    QHBoxLayout* buttons = make_row();
    buttons->addStretch();
    buttons->addWidget(cancel);
    buttons->addWidget(apply_);
    column->addSpacing(6);
    column->addWidget(error_banner_);
    column->addSpacing(6);
    column->addLayout(buttons);
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    connect(apply_, &QPushButton::clicked, this, &LiveChangeDialog::apply);
}

void LiveChangeDialog::apply() {
    const Json config = json_or_discarded(run_.config_text().toStdString());
    QStringList assignments;
    QStringList errors;
    for (QLineEdit* field : fields_) {
        if (!field->isModified()) continue;
        bool is_number = false;
        const double number = field->text().toDouble(&is_number);
        const Json value = is_number ? number_to_json(number) : Json(field->text().toStdString());
        const std::vector<Problem> problems =
            check_live_change(config, {{field->objectName().toStdString(), value}});
        set_style_property(field, "refused", !problems.empty());
        for (const Problem& problem : problems)
            errors << field->accessibleName() + ": " + app::qt(problem.message + " " + problem.fix);
        assignments << field->objectName() + "=" + app::qt(to_line(value)).trimmed();
    }
    if (assignments.isEmpty()) errors << "Type a new value first.";
    error_banner_->show_message(errors.join('\n'));
    if (!errors.isEmpty()) return;

    apply_->setEnabled(false);
    new app::BackendCall(run_.host(), this, QStringList{"set", run_.folder()} + assignments,
                         [this](const app::BackendReply& reply) {
                             apply_->setEnabled(true);
                             if (reply.status != 0) return error_banner_->show_message(reply.errors);
                             emit changed(reply.errors);
                             accept();
                         });
}

}  // namespace reins::ui
