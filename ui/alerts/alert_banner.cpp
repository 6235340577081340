#include "ui/alerts/alert_banner.h"

#include <QMenu>
#include <algorithm>

#include "app/alerts/run_alerts.h"
#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "base/json/json_limits.h"
#include "schema/config/live_settings.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/state_badge.h"

namespace reins::ui {

AlertBanner::AlertBanner(app::AttachedRun& run)
    : run_(run),
      alerts_(new app::RunAlerts(run, this)),
      text_(make_paragraph({})),
      corner_(new QWidget),
      list_(make_button({}, "quiet")),
      menu_(new QMenu(this)) {
    setObjectName("alert");
    setProperty("role", "warning");
    text_->setObjectName("alert text");
    list_->setObjectName("alerts");
    list_->setIcon(make_icon(Icon::Alert, ColorRole::Warning));
    list_->setToolTip("List this run's alerts (Ctrl+Shift+A)");
    make_row(corner_, {0, 0, kPageMargin - 6, 4})->addWidget(list_);
    menu_->setObjectName("alert list");

    QHBoxLayout* buttons = make_row(nullptr, {}, 6);
    const auto add = [&](const char* name, const QString& title, const QString& tip, auto callback) {
        QPushButton* button = make_button(title, "small");
        button->setObjectName(name);
        button->setToolTip(tip);
        connect(button, &QPushButton::clicked, this, callback);
        buttons->addWidget(button);
        return button;
    };
    step_ = add("alert step", {}, "Go to this step on the curve that shows it",
                [this] { emit curve_requested(shown_.step, shown_.metric); });
    add("alert samples", "Show samples", "This step's samples, best first",
        [this] { emit samples_requested(shown_.step); });
    add("alert phrases", "Rising phrases", "Phrases that the policy uses more and more often",
        [this] { emit phrases_requested(); });
    fork_ = add("alert fork", "Fork before it…",
                "Start a new run from the last checkpoint before the symptom appeared",
                [this] { emit fork_requested(shown_.since.value_or(shown_.step)); });
    copy_ = add("alert new run", "New run from this…",
                "The run has no checkpoint before the symptom appeared, so start again with its settings",
                [this] { emit copy_requested(); });
    change_ = add("alert change", {}, "Takes effect at this run's next step (Ctrl+E)",
                  [this] { emit change_requested(shown_.setting); });
    buttons->addStretch();
    add("alert dismiss", "Dismiss", "The alert stays in the alert list", [this] { hide(); });

    QVBoxLayout* column = make_column(nullptr, {}, 6);
    column->addWidget(text_);
    column->addLayout(buttons);
    QHBoxLayout* row = make_row(this, {12, 8, 8, 8}, 10);
    row->addWidget(new StateBadge({Icon::Alert, ColorRole::Warning}), 0, Qt::AlignTop);
    row->addLayout(column, 1);
    hide();

    connect(list_, &QPushButton::clicked, this, &AlertBanner::show_list);
    connect(alerts_, &app::RunAlerts::changed, this, &AlertBanner::on_alerts_changed);
    connect(&run, &app::AttachedRun::status_changed, this, &AlertBanner::update_buttons);
    connect(&run, &app::AttachedRun::records_added, this, &AlertBanner::update_buttons);
    list_->hide();
}

void AlertBanner::on_alerts_changed() {
    const std::vector<app::RunEvent>& all = alerts_->all();
    list_->setText(app::counted(std::ssize(all), "alert"));
    list_->setVisible(!all.empty());
    const auto is_shown = [this](const app::RunEvent& alert) {
        return alert.step == shown_.step && alert.text == shown_.text;
    };
    if (!isHidden() && std::ranges::none_of(all, is_shown)) {
        hide();
        considered_.clear();
    }
    const app::RunEvent* chosen = isHidden() ? nullptr : &shown_;
    for (const app::RunEvent& alert : all) {
        if (!considered_.emplace(alert.step, alert.text).second) continue;
        if (chosen == nullptr || app::alert_importance(alert) >= app::alert_importance(*chosen))
            chosen = &alert;
    }
    if (chosen != nullptr) show_alert(*chosen);
}

void AlertBanner::show_alert(const app::RunEvent& alert) {
    shown_ = alert;
    // Truncated, to leave space for the page below.
    constexpr int max_length = 600;
    const QString text = alert.text.simplified();
    text_->setText(text.size() > max_length ? text.left(max_length) + "…" : text);
    step_->setText(QString("Go to step %1").arg(alert.step));
    change_->setText(QString("Change %1…").arg(alert.setting));
    update_buttons();
    show();
}

void AlertBanner::update_buttons() {
    const bool can_fork = run_.fork_point(shown_.since.value_or(shown_.step)).has_value();
    fork_->setVisible(can_fork);
    copy_->setVisible(!can_fork && run_.is_own());
    change_->setVisible(
        run_.accepts_changes() && !shown_.setting.isEmpty() &&
        find_live_setting(json_or_discarded(run_.config_text().toStdString()), shown_.setting.toStdString()));
}

void AlertBanner::fill_list() {
    constexpr int max_listed = 30;
    menu_->clear();
    const std::vector<app::RunEvent>& all = alerts_->all();
    if (all.empty()) menu_->addAction("This run has raised no alert")->setEnabled(false);
    const int first = std::max(0, static_cast<int>(all.size()) - max_listed);
    if (first > 0)
        menu_->addAction(QString("%1 earlier alerts are in the Log tab").arg(first))->setEnabled(false);
    for (auto alert = all.begin() + first; alert != all.end(); ++alert) {
        const QString headline = app::one_line(app::alert_headline(*alert)).replace("&", "&&");
        QAction* action =
            menu_->addAction(QString("Step %1: ").arg(alert->step) + headline, this, [this, chosen = *alert] {
                show_alert(chosen);
                step_->setFocus(Qt::TabFocusReason);
            });
        menu_->setActiveAction(action);
    }
}

void AlertBanner::show_list() {
    fill_list();
    QAction* newest = menu_->activeAction();
    popup_below(menu_, corner_);
    menu_->setActiveAction(newest);
}

}  // namespace reins::ui
