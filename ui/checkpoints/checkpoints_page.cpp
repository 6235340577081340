#include "ui/checkpoints/checkpoints_page.h"

#include <QDateTime>
#include <QHeaderView>
#include <QShortcut>
#include <QTableView>
#include <algorithm>
#include <functional>

#include "app/backend/backend_call.h"
#include "app/curves/metric_history.h"
#include "app/run/attached_run.h"
#include "app/widgets/cell_table.h"
#include "app/widgets/formatting.h"
#include "schema/records/metrics.h"
#include "schema/records/step_metrics.h"
#include "ui/checkpoints/checkpoint_dialogs.h"
#include "ui/inspect/chat_window.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/notice_stack.h"
#include "ui/window/trust_dialog.h"

namespace reins::ui {
namespace {

QString checkpoint_time(double seconds) {
    return QDateTime::fromSecsSinceEpoch(static_cast<qint64>(seconds)).toString("d MMM HH:mm");
}

// `line` is the output of `reins eval`.
QString summarize_evaluation(const QString& line) {
    ListedCheckpoint result;
    const StepMetrics metrics = metrics_from_json(json_or_discarded(line.toStdString()));
    for (const StepMetrics::Entry& entry : metrics.entries())
        result.metrics.emplace_back(entry.name, entry.value);
    QStringList values;
    for (const std::string& name : comparison_metrics({result})) {
        if (const auto value = result.metric(name))
            values << app::metric_label(app::qt(name)) + ' ' + app::format_number(value);
    }
    return values.join(" · ");
}

}  // namespace

CheckpointsPage::CheckpointsPage(app::AttachedRun& run)
    : run_(run),
      list_(run, nullptr),
      metrics_(new app::CellTable(
          {{"Metric"}, {"Train", true}, {"Eval", true}},
          [this](int row, int column) {
              const MetricRow& metric = metric_rows_.at(row);
              return column == 0 ? metric.name : app::format_number(column == 1 ? metric.train : metric.eval);
          },
          this)),
      table_(make_table("Checkpoints", nullptr)),
      heading_(make_label({}, "heading")),
      note_(make_paragraph({}, "muted")),
      total_(make_label({}, "muted")),
      outcome_(Banner::dismissable()),
      notice_(new NoticeStack(make_content())) {
    outcome_->setObjectName("checkpoint outcome");
    QVBoxLayout* column = make_column(this, {kPageMargin, 10, kPageMargin, 14}, 10);
    column->addWidget(outcome_);
    column->addWidget(notice_, 1);
    setFocusProxy(table_);
    connect(&list_, &app::CheckpointList::changed, this, &CheckpointsPage::show_list);
    connect(&run, &app::AttachedRun::status_changed, this, [this] {
        if (!isVisible()) return;
        show_notice();
        show_actions();
    });
}

QWidget* CheckpointsPage::make_content() {
    QTableView* metrics = make_table("Checkpoint metrics", metrics_);
    metrics->horizontalHeader()->setDefaultSectionSize(72);
    metrics->horizontalHeader()->setSectionResizeMode(0, QHeaderView::Stretch);
    auto* details = new QWidget;
    details->setFixedWidth(330);
    QVBoxLayout* right = make_column(details, {}, 6);
    right->addWidget(heading_);
    right->addWidget(note_);
    right->addWidget(metrics, 1);
    QHBoxLayout* tables = make_row(nullptr, {}, 16);
    tables->addWidget(table_, 1);
    tables->addWidget(details);
    auto* content = new QWidget;
    QVBoxLayout* column = make_column(content, {}, 10);
    column->addLayout(make_actions());
    column->addLayout(tables, 1);
    return content;
}

QLayout* CheckpointsPage::make_actions() {
    QHBoxLayout* row = make_row();
    const auto add = [&](const char* name, const char* text, const char* key,
                         const std::function<void(const ListedCheckpoint&)>& action) {
        QPushButton* button = make_button(text);
        button->setObjectName(name);
        row->addWidget(button);
        connect(button, &QPushButton::clicked, this, [this, action] {
            if (const ListedCheckpoint* checkpoint = selected()) action(*checkpoint);
        });
        auto* shortcut = new QShortcut(QKeySequence(key), table_);
        shortcut->setContext(Qt::WidgetShortcut);
        connect(shortcut, &QShortcut::activated, button, &QPushButton::click);
        return button;
    };
    export_ = add("export checkpoint", "Export…", "X", [this](const ListedCheckpoint& it) {
        ask_to_export(this, run_, list_.all(), it.step,
                      std::bind_front(&CheckpointsPage::show_outcome, this));
    });
    export_->setProperty("role", "primary");
    export_->setToolTip("Write it as a model that other programs load (X)");
    chat_ = add("chat with checkpoint", "Chat…", "C",
                [this](const ListedCheckpoint& it) { ChatWindow::open(run_, this, nullptr, it.step); });
    chat_->setToolTip("Chat with it, beside the reference model (C)");
    evaluate_ = add("evaluate checkpoint", "Evaluate", "E", [this](const ListedCheckpoint& it) {
        if (!evaluation_) return with_trust(this, run_, [this, step = it.step] { evaluate(step); });
        evaluation_.reset();
        show_actions();
    });
    fork_ = add("fork from checkpoint", "Fork…", "F",
                [this](const ListedCheckpoint& it) { emit fork_requested(it.step + 1); });
    fork_->setToolTip("Start a new run from it, with other settings (F)");
    pin_ = add("pin checkpoint", "Pin", "P", [this](const ListedCheckpoint& it) { toggle_pin(it); });
    pin_->setToolTip("A pinned checkpoint is never pruned or deleted (P)");
    delete_ = add("delete checkpoint", "Delete…", "Del", [this](const ListedCheckpoint& it) {
        ask_to_delete(this, run_, it, std::bind_front(&CheckpointsPage::show_outcome, this));
    });
    row->addStretch();
    row->addWidget(total_);
    return row;
}

void CheckpointsPage::showEvent(QShowEvent* /*event*/) {
    list_.set_active(true);
    show_notice();
    show_actions();
}

void CheckpointsPage::hideEvent(QHideEvent* /*event*/) {
    list_.set_active(false);
    export_pending_ = false;
}

const ListedCheckpoint* CheckpointsPage::selected() const {
    const auto found = std::ranges::find_if(
        list_.all(), [this](const ListedCheckpoint& each) { return each.step == selected_step_; });
    return found != list_.all().end() ? &*found : nullptr;
}

QString CheckpointsPage::cell(int row, int column) const {
    const ListedCheckpoint& checkpoint = list_.all().at(row);
    if (column == 0) return app::checkpoint_title(checkpoint);
    if (column > std::ssize(compared_)) return app::format_size(checkpoint.bytes);
    return app::format_fixed_number(checkpoint.metric(compared_.at(column - 1)));
}

void CheckpointsPage::show_list() {
    const std::vector<ListedCheckpoint>& all = list_.all();
    has_eval_data_ = app::can_evaluate(run_);
    if ((selected() == nullptr || export_pending_) && !all.empty()) {
        const auto best = std::ranges::find_if(all, &ListedCheckpoint::best);
        selected_step_ = (best != all.end() ? *best : all.front()).step;
    }
    if (auto compared = comparison_metrics(all); compared != compared_) {
        compared_ = std::move(compared);
        QList<app::CellTable::Column> columns{{"Checkpoint"}};
        for (const std::string& name : compared_)
            columns << app::CellTable::Column{app::metric_label(app::qt(name)), true};
        columns << app::CellTable::Column{"Size", true};
        const std::unique_ptr<app::CellTable> old(checkpoints_);
        checkpoints_ = new app::CellTable(columns, std::bind_front(&CheckpointsPage::cell, this), this);
        table_->setModel(checkpoints_);
        table_->horizontalHeader()->setMinimumSectionSize(72);
        table_->horizontalHeader()->setResizeContentsPrecision(0);  // only the visible rows are measured
        table_->horizontalHeader()->setSectionResizeMode(QHeaderView::ResizeToContents);
        table_->horizontalHeader()->setStretchLastSection(true);
        connect(table_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
                [this](const QModelIndex& index) {
                    if (index.isValid()) selected_step_ = list_.all().at(index.row()).step;
                    show_actions();
                    show_metrics();
                });
    }
    checkpoints_->reset(static_cast<int>(all.size()));
    if (const ListedCheckpoint* checkpoint = selected()) {
        table_->selectionModel()->setCurrentIndex(
            checkpoints_->index(static_cast<int>(checkpoint - all.data()), 0),
            QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    }
    int64_t bytes = 0;
    for (const ListedCheckpoint& each : all) bytes += each.bytes;
    total_->setText(app::counted(std::ssize(all), "checkpoint") + " · " + app::format_size(bytes));
    show_notice();
    if (export_pending_) export_model();
}

void CheckpointsPage::show_notice() {
    if (run_.status() && !run_.status()->watched.empty()) {
        notice_->show_notice(
            "Reins only watches this run",
            app::one_line(app::qt(run_.status()->watched)) + " saves its checkpoints, in its output folder.");
    } else if (!list_.failure().isEmpty()) {
        notice_->show_notice("The checkpoints cannot be listed",
                             list_.failure() + "\nOpen this tab again to retry.");
    } else if (!list_.is_loaded()) {
        notice_->show_notice("Reading the checkpoints…", {});
    } else if (list_.all().empty()) {
        notice_->show_notice("This run has no checkpoint",
                             run_.is_live()
                                 ? "Press Checkpoint above to save one at the end of this step."
                                 : "To train it again, copy its settings on the Configuration tab.");
    } else {
        notice_->show_content();
    }
}

void CheckpointsPage::show_actions() {
    const ListedCheckpoint* checkpoint = selected();
    if (checkpoint == nullptr) return;
    const bool is_reachable = run_.link().is_up();
    const bool is_usable = is_reachable && checkpoint->problem.empty();
    for (QPushButton* button : {export_, fork_}) button->setEnabled(is_usable);
    chat_->setVisible(app::can_chat(run_));
    chat_->setEnabled(is_usable && app::can_chat(run_));
    evaluate_->setEnabled(evaluation_ != nullptr || (is_usable && has_eval_data_));
    evaluate_->setText(evaluation_ ? QString("Stop evaluating step %1").arg(evaluated_step_) : "Evaluate");
    evaluate_->setToolTip(evaluation_      ? "Leaving this run stops the evaluation too (E)"
                          : has_eval_data_ ? "Run it on the eval data, and keep the result (E)"
                                           : "This run has no eval data.");
    pin_->setText(checkpoint->pinned ? "Unpin" : "Pin");
    pin_->setEnabled(checkpoint->pinned ? is_reachable : is_usable);
    const bool is_recovery_point = checkpoint->latest && run_.is_live();
    delete_->setEnabled(is_reachable && !checkpoint->pinned && !is_recovery_point);
    delete_->setToolTip(is_recovery_point    ? "A live run needs its latest checkpoint to recover."
                        : checkpoint->pinned ? "Unpin it first."
                                             : "Delete it permanently (Del)");
}

void CheckpointsPage::show_metrics() {
    const ListedCheckpoint* checkpoint = selected();
    if (checkpoint == nullptr) return;
    const std::optional<SavedEvaluation>& saved = checkpoint->evaluation;
    metric_rows_.clear();
    for (const ByName<double>* values :
         {&checkpoint->metrics, saved ? &saved->metrics : &checkpoint->metrics}) {
        for (const auto& [full_name, value] : *values) {
            const bool is_eval = full_name.starts_with(kEvalPrefix);
            const QString name = app::qt(full_name.substr(is_eval ? kEvalPrefix.size() : 0));
            auto row = std::ranges::find(metric_rows_, name, &MetricRow::name);
            if (row == metric_rows_.end()) row = metric_rows_.insert(row, {name});
            (is_eval ? row->eval : row->train) = value;
        }
    }
    const auto has_eval = [](const MetricRow& row) { return row.eval.has_value(); };
    const bool was_evaluated = std::ranges::any_of(metric_rows_, has_eval);
    std::stable_partition(metric_rows_.begin(), metric_rows_.end(), has_eval);
    metrics_->reset(static_cast<int>(metric_rows_.size()));
    heading_->setText(QString("Step %1").arg(checkpoint->step));
    QString note = "Saved " + checkpoint_time(checkpoint->time) + ". ";
    if (saved)
        note += "Evaluated " + checkpoint_time(saved->time) +
                (saved->rewards_changed ? ", with changed reward code, so that result is not ranked." : ".");
    if (!was_evaluated) note += has_eval_data_ ? "Not evaluated yet." : "The run has no eval data.";
    note_->setText(checkpoint->problem.empty() ? note : app::qt(checkpoint->problem));
}

void CheckpointsPage::show_outcome(const QString& message, bool succeeded) {
    outcome_->show_message(message, succeeded ? Banner::Level::Done : Banner::Level::Error);
    list_.refresh();
}

void CheckpointsPage::export_model() {
    export_pending_ = list_.is_reading() || (!list_.is_loaded() && list_.failure().isEmpty());
    if (export_pending_ || !list_.failure().isEmpty()) return;
    ask_to_export(this, run_, list_.all(), selected_step_.value_or(0),
                  std::bind_front(&CheckpointsPage::show_outcome, this));
}

void CheckpointsPage::evaluate(int step) {
    evaluation_ = std::make_unique<QObject>();
    evaluated_step_ = step;
    outcome_->show_message({});
    new app::BackendCall(
        run_.host(), evaluation_.get(), {"eval", run_.folder(), "--step", QString::number(step), "--save"},
        [this, step](const app::BackendReply& reply) {
            evaluation_.reset();
            show_actions();
            if (reply.status != 0)
                return show_outcome(QString("Step %1 was not evaluated. ").arg(step) + reply.reason(), false);
            show_outcome(QString("Evaluated step %1. ").arg(step) + summarize_evaluation(reply.output), true);
        });
    show_actions();
}

void CheckpointsPage::toggle_pin(const ListedCheckpoint& checkpoint) {
    new app::BackendCall(
        run_.host(), this,
        {checkpoint.pinned ? "unpin" : "pin", run_.folder(), "--step", QString::number(checkpoint.step)},
        [this](const app::BackendReply& reply) {
            show_outcome(reply.status == 0 ? QString() : reply.reason(), reply.status == 0);
        });
}

}  // namespace reins::ui
