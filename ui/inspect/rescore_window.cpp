#include "ui/inspect/rescore_window.h"

#include <QLineEdit>
#include <QProgressBar>
#include <QRegularExpressionValidator>
#include <QShortcut>
#include <QTableView>

#include "app/backend/document_fields.h"
#include "app/editor/config_draft.h"
#include "app/run/attached_run.h"
#include "app/samples/full_sample.h"
#include "app/widgets/cell_table.h"
#include "app/widgets/formatting.h"
#include "schema/hosts/host_paths.h"
#include "ui/conversation/conversation_text.h"
#include "ui/inspect/reward_form.h"
#include "ui/inspect/step_chart.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/combo_box.h"
#include "ui/widgets/elided_label.h"
#include "ui/widgets/notice_stack.h"

namespace reins::ui {
namespace {

app::ConfigDraft* draft_of_run(const app::AttachedRun& run, QObject* parent) {
    auto* draft = new app::ConfigDraft(parent);
    draft->set_host(run.host());
    draft->set_allows_sweeps(false);
    if (const Json config = app::parse_document(run.config_text()); config.is_object())
        draft->replace(run.host().is_local() ? config : with_host_paths(config));
    return draft;
}

QLineEdit* make_step_box(const QString& name) {
    auto* box = new QLineEdit;
    box->setObjectName(name);
    box->setAccessibleName(name);
    box->setPlaceholderText(name);
    box->setValidator(new QRegularExpressionValidator(QRegularExpression("[0-9]{0,9}"), box));
    box->setFixedWidth(84);
    return box;
}

QString describe_rescoring(const app::Rescoring& rescoring) {
    const app::RescoreSummary& summary = rescoring.summary();
    const QLocale english(QLocale::English);
    QString description = app::counted(summary.samples, "sample");
    if (summary.samples < rescoring.planned()) {
        description = (rescoring.is_running() ? "" : "Stopped at ") +
                      english.toString(qlonglong{summary.samples}) + " of " +
                      app::counted(rescoring.planned(), "sample");
    }
    if (rescoring.planned() < rescoring.in_scope())
        description += ", sampled from " + english.toString(qlonglong{rescoring.in_scope()});
    description += " · " + english.toString(qlonglong{summary.changed}) + " changed";
    if (summary.unscored > 0)
        description += " · " + english.toString(qlonglong{summary.unscored}) + " not scored";
    return description;
}

}  // namespace

void RescoreWindow::open(app::AttachedRun& run, QWidget* owner) {
    auto* window = new RescoreWindow(run, owner);
    window->present(window->start_);
}

RescoreWindow::RescoreWindow(app::AttachedRun& run, QWidget* owner)
    : InspectWindow("Rescore", "Score the stored samples with other rewards. The run is not modified.",
                    owner),
      run_(run),
      draft_(draft_of_run(run, this)),
      rescoring_(new app::Rescoring(run, this)),
      form_(new RewardForm(*draft_)),
      split_(new ComboBox),
      first_step_(make_step_box("From step")),
      last_step_(make_step_box("To step")),
      max_samples_(new ComboBox),
      start_(make_button("Rescore", "primary")),
      banner_(new Banner),
      progress_text_(new ElidedLabel),
      progress_(new QProgressBar),
      chart_(new StepChart("Mean reward")),
      change_rows_(new app::CellTable(
          {{"Changed most"}, {"Step", true}, {"Stored", true}, {"New", true}, {"Change", true}},
          [this](int row, int column) { return change_cell(row, column); }, this)),
      change_view_(make_cell_view("Greatest changes", change_rows_, {0, 64, 80, 80, 84})),
      prompt_(new LongText("Rescored prompt")),
      response_(new ConversationText("Rescored response")),
      results_(new NoticeStack(make_results())) {
    QVBoxLayout* right = make_column(nullptr, {}, 10);
    right->addLayout(make_controls());
    right->addWidget(banner_);
    right->addWidget(results_, 1);
    auto* content = new QWidget;
    QHBoxLayout* row = make_row(content, {}, kGap);
    row->addWidget(form_, 1);
    row->addLayout(right, 1);
    auto* notice = new NoticeStack(content);
    column()->addWidget(notice, 1);
    if (draft_->uses_rewards()) {
        notice->show_content();
    } else {
        notice->show_notice("This run has no rewards to replace",
                            "It trains on a fixed dataset. Rescore a run that learns from rewards.");
    }
    results_->show_notice("Change a reward, and press Rescore",
                          "The stored and the new reward appear by step, with the samples that change most.");

    auto* shortcut = new QShortcut(this);
    shortcut->setKeys({QKeySequence("Ctrl+Return"), QKeySequence("Ctrl+Enter")});
    connect(shortcut, &QShortcut::activated, this, &RescoreWindow::start);
    connect(new QShortcut(QKeySequence::Undo, this), &QShortcut::activated, draft_, &app::ConfigDraft::undo);
    connect(new QShortcut(QKeySequence("Ctrl+Shift+Z"), this), &QShortcut::activated, draft_,
            &app::ConfigDraft::redo);
    connect(start_, &QPushButton::clicked, this,
            [this] { rescoring_->is_running() ? rescoring_->stop() : start(); });
    connect(rescoring_, &app::Rescoring::changed, this, &RescoreWindow::show_progress);
    connect(change_view_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            &RescoreWindow::show_texts);
}

QLayout* RescoreWindow::make_controls() {
    split_->setObjectName("rescored split");
    split_->setAccessibleName("Split");
    split_->addItems({"Training", "Eval"});
    max_samples_->setObjectName("rescored at most");
    max_samples_->setAccessibleName("Maximum number of samples");
    max_samples_->setToolTip("If there are more, an evenly spaced subset is scored.");
    max_samples_->addItem("Up to 2,000", 2000);
    max_samples_->addItem("Up to 20,000", 20000);
    max_samples_->addItem("All");
    start_->setObjectName("rescore");
    start_->setToolTip("Ctrl+Enter");
    start_->setMinimumWidth(92);
    QHBoxLayout* row = make_row();
    for (QWidget* part : std::initializer_list<QWidget*>{split_, first_step_, last_step_, max_samples_})
        row->addWidget(part);
    row->addStretch();
    row->addWidget(start_);
    return row;
}

QWidget* RescoreWindow::make_results() {
    progress_text_->setObjectName("rescored");
    progress_->setTextVisible(false);
    progress_->setAccessibleName("Progress");
    progress_->setRange(0, 1000);
    prompt_->setProperty("role", "excerpt");
    QHBoxLayout* texts = make_row();
    texts->addWidget(prompt_, 2);
    texts->addWidget(response_, 3);
    change_view_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    auto* results = new QWidget;
    QVBoxLayout* outer = make_column(results, {}, 8);
    outer->addWidget(progress_text_);
    outer->addWidget(progress_);
    outer->addWidget(chart_, 4);
    outer->addWidget(change_view_, 4);
    outer->addLayout(texts, 2);
    return results;
}

QString RescoreWindow::change_cell(int row, int column) const {
    const app::RewardChange& change = changes_.at(row);
    if (column < 2) return column == 0 ? change.id : QString::number(change.step);
    if (column < 4) return app::format_fixed_number(column == 2 ? change.before : change.after);
    return (change.after > change.before ? "+" : "") + app::format_fixed_number(change.after - change.before);
}

void RescoreWindow::start() {
    if (!draft_->uses_rewards()) return;
    if (const QString error = form_->error(); !error.isEmpty()) return banner_->show_message(error);
    const auto step_in = [](const QLineEdit* box) {
        return box->text().isEmpty() ? std::nullopt : std::optional(box->text().toInt());
    };
    app::RescoreScope scope{split_->currentIndex() == 1, step_in(first_step_), step_in(last_step_)};
    if (max_samples_->currentData().isValid()) scope.max_samples = max_samples_->currentData().toInt();
    rescoring_->start(app::json_at(draft_->document(), "rewards"), scope);
}

void RescoreWindow::show_progress() {
    const app::RescoreSummary& summary = rescoring_->summary();
    start_->setText(rescoring_->is_running() ? "Stop" : "Rescore");
    banner_->show_message(rescoring_->failure());
    show_changes();
    if (summary.samples == 0) {
        return rescoring_->is_running()
                   ? results_->show_notice("Loading the rewards…", "The first scores appear in a moment.")
                   : results_->show_notice("Nothing was scored",
                                           "Change the rewards or the samples, and press Rescore.");
    }
    results_->show_content();
    progress_text_->set_text(describe_rescoring(*rescoring_));
    progress_->setValue(
        static_cast<int>(1000 * summary.samples / std::max(summary.samples, rescoring_->planned())));
    set_style_property(progress_, "idle", !rescoring_->is_running());
    chart_->set_lines({"New", summary.after}, {"Stored", summary.before});
}

void RescoreWindow::show_changes() {
    const std::vector<app::RewardChange>& largest = rescoring_->summary().largest_changes;
    if (!largest.empty() &&
        std::ranges::equal(changes_, largest, {}, &app::RewardChange::id, &app::RewardChange::id))
        return;
    // A selected first row stays first. Any other selected sample stays selected when the order changes.
    const int row = change_view_->currentIndex().row();
    const QString selected_id = row > 0 ? changes_.at(row).id : QString();
    changes_ = largest;
    change_rows_->reset(static_cast<int>(changes_.size()));
    if (changes_.empty()) return show_texts({});
    const auto found = std::ranges::find(changes_, selected_id, &app::RewardChange::id);
    change_view_->selectRow(found != changes_.end() ? static_cast<int>(found - changes_.begin()) : 0);
}

void RescoreWindow::show_texts(const QModelIndex& row) {
    const auto show = [this](const app::Sample& sample, const QString& placeholder) {
        prompt_->set_prompt(sample.prompt, !sample.user_message.isEmpty());
        response_->set_response(sample.response, {}, sample.conversation);
        response_->setPlaceholderText(placeholder);
    };
    request_context_ = std::make_unique<QObject>();
    prompt_->setVisible(row.isValid());
    if (!row.isValid()) return show({}, "No sample's reward has changed.");
    app::request_full_sample(
        run_.sample_service(), request_context_.get(), changes_.at(row.row()).id,
        [show](const app::SharedSample& full) { show(full->sample, "The response is empty."); },
        [show](const QString& error) { show({}, "The sample cannot be read. " + error); });
}

}  // namespace reins::ui
