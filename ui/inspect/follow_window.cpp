#include "ui/inspect/follow_window.h"

#include <QTableView>
#include <algorithm>

#include "app/run/attached_run.h"
#include "app/samples/sample_service.h"
#include "app/widgets/cell_table.h"
#include "app/widgets/formatting.h"
#include "ui/inspect/response_pane.h"
#include "ui/inspect/step_chart.h"
#include "ui/tokens/token_bar.h"
#include "ui/widgets/banner.h"
#include "ui/widgets/combo_box.h"
#include "ui/widgets/notice_stack.h"

namespace reins::ui {

void FollowWindow::open(app::AttachedRun& run, QWidget* owner, const app::SharedSample& start) {
    auto* window = new FollowWindow(run, owner, start);
    window->present(window->prompt_view_);
}

FollowWindow::FollowWindow(app::AttachedRun& run, QWidget* owner, const app::SharedSample& start)
    : InspectWindow("Follow a prompt", "The policy's response to an eval prompt at each evaluation.", owner),
      run_(run),
      prompts_(new app::EvalPrompts(run.sample_service(), this)),
      panes_{new ResponsePane("Followed response"), new ResponsePane("Other run's response")},
      prompt_rows_(new app::CellTable(
          {{"Eval prompt"}, {"First", true}, {"Latest", true}},
          [this](int row, int column) { return prompt_cell(row, column); }, this)),
      step_rows_(new app::CellTable(
          {{"Step", true}, {"Reward", true}, {"Response"}, {"Reward", true}, {"Response"}},
          [this](int row, int column) { return step_cell(row, column); }, this)),
      prompt_view_(make_cell_view("Eval prompts", prompt_rows_, {0, 62, 66})),
      step_view_(make_cell_view("Evaluations", step_rows_, {58, 72, 0, 72, 0})),
      other_run_(new ComboBox),
      prompt_(new LongText("Followed prompt")),
      chart_(new StepChart("Its reward")),
      bar_(new TokenBar),
      banner_(Banner::dismissable()),
      notice_(new NoticeStack(make_content())) {
    column()->addWidget(banner_);
    column()->addWidget(notice_, 1);
    other_run_->setObjectName("beside");
    other_run_->setAccessibleName("The run to show beside this one");
    other_run_->addItem("This run alone");
    add_other_runs(run, other_run_, "Beside ");
    if (start && start->sample.is_eval) {
        const app::FullSample& first =
            start->sample.pass != 0 && start->counterpart ? *start->counterpart : *start;
        followed_ = {.key = first.prompt_key, .set = first.sample.set.toStdString()};
        selected_key_.first = first.sample.step;
    }

    connect(prompts_, &app::EvalPrompts::changed, this, &FollowWindow::show_prompts);
    connect(prompts_, &app::EvalPrompts::failed, this,
            [this](const QString& error) { notice_->show_notice("The eval prompts cannot be read", error); });
    connect(other_run_, &QComboBox::activated, this, &FollowWindow::choose_other_run);
    connect(prompt_view_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            [this](const QModelIndex& row) {
                if (row.isValid() && row.row() < std::ssize(prompts_->all()))
                    follow(prompts_->all().at(row.row()));
            });
    connect(step_view_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            [this](const QModelIndex& row) {
                if (!row.isValid()) return;
                selected_key_ = keys_.at(row.row());
                chart_->set_step(selected_key_.first);
                for (const size_t side : {0, 1}) show_response(side);
            });
    notice_->show_notice("Reading the eval prompts…", "They appear in a moment.");
    choose_other_run();
}

FollowWindow::~FollowWindow() = default;

QWidget* FollowWindow::make_content() {
    prompt_->setFixedHeight(56);
    chart_->setFixedHeight(190);
    for (QWidget* part : std::initializer_list<QWidget*>{prompt_view_, chart_}) part->setFixedWidth(330);
    QVBoxLayout* left = make_column(nullptr, {}, 10);
    left->addWidget(prompt_view_, 1);
    left->addWidget(chart_);
    QHBoxLayout* top = make_row(nullptr, {}, kGap);
    top->addWidget(prompt_, 1);
    top->addWidget(other_run_, 0, Qt::AlignTop);
    QHBoxLayout* responses = make_row(nullptr, {}, kGap);
    for (ResponsePane* pane : panes_) responses->addWidget(pane, 1);
    QVBoxLayout* right = make_column(nullptr, {}, 10);
    right->addLayout(top);
    right->addWidget(step_view_, 3);
    right->addLayout(responses, 2);
    QHBoxLayout* row = make_row(nullptr, {}, kGap);
    row->addLayout(left);
    row->addLayout(right, 1);
    auto* content = new QWidget;
    QVBoxLayout* outer = make_column(content, {}, 8);
    outer->addLayout(row, 1);
    outer->addWidget(bar_);
    return content;
}

QString FollowWindow::prompt_cell(int row, int column) const {
    const index::ListedPrompt& prompt = prompts_->all().at(row);
    if (column > 0) return app::format_fixed_number(column == 1 ? prompt.first_reward : prompt.last_reward);
    const std::string set = prompt.set.value_or("");
    return app::qt(set.empty() ? prompt.gist : set + ": " + prompt.gist);
}

const app::PromptHistory::Entry* FollowWindow::entry_at(int row, size_t side) const {
    if (!histories_.at(side) || row < 0 || row >= std::ssize(keys_)) return nullptr;
    const auto& entries = histories_.at(side)->entries();
    const auto found = entries.find(keys_.at(row));
    return found != entries.end() ? &found->second : nullptr;
}

QString FollowWindow::step_cell(int row, int column) const {
    if (column == 0) return QString::number(keys_.at(row).first);
    const app::PromptHistory::Entry* entry = entry_at(row, (column - 1) / 2);
    if (entry == nullptr) return {};
    return column % 2 == 1 ? app::format_fixed_number(entry->reward) : entry->response;
}

QString FollowWindow::run_name(size_t side) const {
    return app::one_line(side == 0 ? run_.name() : other_run_->currentData(kRunNameRole).toString());
}

void FollowWindow::show_prompts() {
    const std::vector<index::ListedPrompt>& all = prompts_->all();
    prompt_rows_->reset(static_cast<int>(all.size()));
    if (all.empty()) {
        return notice_->show_notice(
            "This run has no eval responses",
            "They appear after the first evaluation, if data.eval or eval.sets names prompts.");
    }
    const bool was_hidden = !prompt_view_->isVisible();
    notice_->show_content();
    if (was_hidden) prompt_view_->setFocus();
    const auto found = std::ranges::find_if(all, [this](const index::ListedPrompt& each) {
        return followed_ && each.key == followed_->key &&
               each.set.value_or("") == followed_->set.value_or("");
    });
    prompt_view_->selectRow(found != all.end() ? static_cast<int>(found - all.begin()) : 0);
    prompt_view_->scrollTo(prompt_view_->currentIndex());
}

void FollowWindow::follow(const index::ListedPrompt& prompt) {
    if (histories_[0] && prompt.key == followed_->key &&
        prompt.set.value_or("") == followed_->set.value_or(""))
        return;
    followed_ = prompt;
    prompt_->set_text(app::qt(prompt.gist));
    for (const size_t side : {0, 1}) start_history(side);
    show_histories();
}

void FollowWindow::choose_other_run() {
    const QString folder = other_run_->currentData().toString();
    histories_[1].reset();
    other_ = folder.isEmpty() ? nullptr : std::make_unique<app::SampleService>(run_.host(), folder);
    for (const int column : {3, 4}) step_view_->setColumnHidden(column, !other_);
    for (const int side : {0, 1}) step_rows_->set_title(2 + 2 * side, other_ ? run_name(side) : "Response");
    panes_[1]->setVisible(other_ != nullptr);
    banner_->show_message({});
    if (histories_[0]) start_history(1);
    show_histories();
}

void FollowWindow::start_history(size_t side) {
    if (side == 1 && !other_) return;
    auto& history = histories_.at(side) =
        std::make_unique<app::PromptHistory>(side == 0 ? run_.sample_service() : *other_, *followed_);
    connect(history.get(), &app::PromptHistory::changed, this, &FollowWindow::show_histories);
    connect(history.get(), &app::PromptHistory::failed, this, [this, side](const QString& error) {
        banner_->show_message(run_name(side) + " cannot be read. " + error);
    });
}

void FollowWindow::show_histories() {
    keys_.clear();
    std::array<StepChart::Line, 2> lines;
    for (const size_t side : {0, 1}) {
        if (!histories_.at(side)) continue;
        for (const auto& [key, entry] : histories_.at(side)->entries()) keys_.push_back(key);
        lines.at(side) = {run_name(side), histories_.at(side)->rewards()};
    }
    std::sort(keys_.begin(), keys_.end());
    keys_.erase(std::unique(keys_.begin(), keys_.end()), keys_.end());
    step_rows_->reset(static_cast<int>(keys_.size()));
    chart_->set_lines(lines[0], lines[1]);
    // The other run's reply may arrive first, and may lack the requested step.
    if (keys_.empty() || histories_[0]->entries().empty()) {
        for (const size_t side : {0, 1}) show_response(side);
        return;
    }
    const auto requested =
        selected_key_.first < 0 ? keys_.end() : std::ranges::lower_bound(keys_, selected_key_);
    step_view_->selectRow(static_cast<int>(std::min(requested, keys_.end() - 1) - keys_.begin()));
    step_view_->scrollTo(step_view_->currentIndex());
}

void FollowWindow::show_response(size_t side) {
    ResponsePane& pane = *panes_.at(side);
    const auto recolor = [this] { bar_->set_texts({panes_[0]->text, panes_[1]->text}); };
    const app::PromptHistory::Entry* entry = entry_at(step_view_->currentIndex().row(), side);
    const app::PromptHistory* history = histories_.at(side).get();
    request_context_.at(side) = std::make_unique<QObject>();
    if (entry == nullptr) {
        pane.title->setText(run_name(side));
        pane.clear(history == nullptr || !history->is_loaded() ? "Reading…"
                   : history->entries().empty()
                       ? "This prompt is not in that run's eval set. Choose another run or prompt."
                       : "This run has no response at this step.");
        return recolor();
    }
    const auto show = [this, side, &pane, recolor](const app::SharedSample& full) {
        const app::Sample& sample = full->sample;
        if (side == 0) prompt_->set_prompt(sample.prompt, !sample.user_message.isEmpty());
        pane.title->setText(QString("%1 at step %2").arg(run_name(side), QString::number(sample.step)));
        pane.show_response(
            "reward " + app::format_number(sample.reward) + " · KL " + app::format_number(sample.kl),
            sample.response, full->tokens, sample.conversation);
        recolor();
    };
    app::request_full_sample(side == 0 ? run_.sample_service() : *other_, request_context_.at(side).get(),
                             entry->id, show, [&pane, recolor](const QString& error) {
                                 pane.clear("The response cannot be read. " + error);
                                 recolor();
                             });
}

}  // namespace reins::ui
