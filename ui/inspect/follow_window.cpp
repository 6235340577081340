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
#include "ui/widgets/choice.h"
#include "ui/widgets/notice.h"

namespace reins::ui {

void FollowWindow::open(app::AttachedRun& run, QWidget* owner, const app::SharedSample& start) {
    auto* window = new FollowWindow(run, owner, start);
    window->present(window->prompt_view_);
}

FollowWindow::FollowWindow(app::AttachedRun& run, QWidget* owner, const app::SharedSample& start)
    : InspectWindow("Follow a prompt", "What the policy answered to a held-out prompt at each evaluation.",
                    owner),
      run_(run),
      prompts_(new app::HeldOutPrompts(run.sample_service(), this)),
      panes_{new ResponsePane("Followed response"), new ResponsePane("Other run's response")},
      prompt_rows_(new app::CellTable(
          {{"Held-out prompt"}, {"First", true}, {"Latest", true}},
          [this](int row, int column) { return prompt_cell(row, column); }, this)),
      step_rows_(new app::CellTable(
          {{"Step", true}, {"Reward", true}, {"Response"}, {"Reward", true}, {"Response"}},
          [this](int row, int column) { return step_cell(row, column); }, this)),
      prompt_view_(make_cell_view("Held-out prompts", prompt_rows_, {0, 62, 66})),
      step_view_(make_cell_view("Evaluations", step_rows_, {58, 72, 0, 72, 0})),
      beside_(new Choice),
      prompt_(new LongText("Followed prompt")),
      chart_(new StepChart("Its reward")),
      bar_(new TokenBar),
      banner_(Banner::dismissable()),
      notice_(new NoticeOr(make_content())) {
    column()->addWidget(banner_);
    column()->addWidget(notice_, 1);
    beside_->setObjectName("beside");
    beside_->setAccessibleName("The run to show beside this one");
    beside_->addItem("This run alone");
    offer_other_runs(run, beside_, "Beside ");
    if (start && start->sample.held_out) {
        const app::FullSample& first =
            start->sample.pass != 0 && start->counterpart ? *start->counterpart : *start;
        followed_ = {.key = first.prompt_key, .set = first.sample.set};
        place_.first = first.sample.step;
    }

    connect(prompts_, &app::HeldOutPrompts::changed, this, &FollowWindow::show_prompts);
    connect(prompts_, &app::HeldOutPrompts::failed, this,
            [this](const QString& why) { notice_->show_notice("The held-out prompts cannot be read", why); });
    connect(beside_, &QComboBox::activated, this, &FollowWindow::choose_other_run);
    connect(prompt_view_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            [this](const QModelIndex& row) {
                if (row.isValid() && row.row() < std::ssize(prompts_->all()))
                    follow(prompts_->all().at(row.row()));
            });
    connect(step_view_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
            [this](const QModelIndex& row) {
                if (!row.isValid()) return;
                place_ = places_.at(row.row());
                chart_->set_step(place_.first);
                for (const size_t side : {0, 1}) show_answer(side);
            });
    notice_->show_notice("Reading the held-out prompts…", "They appear in a moment.");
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
    top->addWidget(beside_, 0, Qt::AlignTop);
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
    QVBoxLayout* whole = make_column(content, {}, 8);
    whole->addLayout(row, 1);
    whole->addWidget(bar_);
    return content;
}

QString FollowWindow::prompt_cell(int row, int column) const {
    const app::HeldOutPrompt& prompt = prompts_->all().at(row);
    if (column > 0) return app::column_figure(column == 1 ? prompt.first_reward : prompt.last_reward);
    return prompt.set.isEmpty() ? prompt.gist : prompt.set + ": " + prompt.gist;
}

const app::PromptTrail::Answer* FollowWindow::answer_at(int row, size_t side) const {
    if (!trails_.at(side) || row < 0 || row >= std::ssize(places_)) return nullptr;
    const auto& answers = trails_.at(side)->answers();
    const auto found = answers.find(places_.at(row));
    return found != answers.end() ? &found->second : nullptr;
}

QString FollowWindow::step_cell(int row, int column) const {
    if (column == 0) return QString::number(places_.at(row).first);
    const app::PromptTrail::Answer* answer = answer_at(row, (column - 1) / 2);
    if (answer == nullptr) return {};
    return column % 2 == 1 ? app::column_figure(answer->reward) : answer->response;
}

QString FollowWindow::run_name(size_t side) const {
    return app::one_line(side == 0 ? run_.name() : beside_->currentData(kRunNameRole).toString());
}

void FollowWindow::show_prompts() {
    const std::vector<app::HeldOutPrompt>& all = prompts_->all();
    prompt_rows_->reset(static_cast<int>(all.size()));
    if (all.empty()) {
        return notice_->show_notice(
            "This run has no held-out responses",
            "A run has them from its first evaluation on, if data.eval or eval.sets names prompts.");
    }
    const bool was_hidden = !prompt_view_->isVisible();
    notice_->show_content();
    if (was_hidden) prompt_view_->setFocus();
    const auto found = std::ranges::find_if(all, [this](const app::HeldOutPrompt& each) {
        return followed_ && each.key == followed_->key && each.set == followed_->set;
    });
    prompt_view_->selectRow(found != all.end() ? static_cast<int>(found - all.begin()) : 0);
    prompt_view_->scrollTo(prompt_view_->currentIndex());
}

void FollowWindow::follow(const app::HeldOutPrompt& prompt) {
    if (trails_[0] && prompt.key == followed_->key && prompt.set == followed_->set) return;
    followed_ = prompt;
    prompt_->set_text(prompt.gist);
    for (const size_t side : {0, 1}) start_trail(side);
    show_trails();
}

void FollowWindow::choose_other_run() {
    const QString folder = beside_->currentData().toString();
    trails_[1].reset();
    other_ = folder.isEmpty() ? nullptr : std::make_unique<app::SampleService>(run_.host(), folder);
    for (const int column : {3, 4}) step_view_->setColumnHidden(column, !other_);
    for (const int side : {0, 1}) step_rows_->set_title(2 + 2 * side, other_ ? run_name(side) : "Response");
    panes_[1]->setVisible(other_ != nullptr);
    banner_->say({});
    if (trails_[0]) start_trail(1);
    show_trails();
}

void FollowWindow::start_trail(size_t side) {
    if (side == 1 && !other_) return;
    auto& trail = trails_.at(side) =
        std::make_unique<app::PromptTrail>(side == 0 ? run_.sample_service() : *other_, *followed_);
    connect(trail.get(), &app::PromptTrail::changed, this, &FollowWindow::show_trails);
    connect(trail.get(), &app::PromptTrail::failed, this,
            [this, side](const QString& why) { banner_->say(run_name(side) + " cannot be read. " + why); });
}

void FollowWindow::show_trails() {
    places_.clear();
    std::array<StepChart::Line, 2> lines;
    for (const size_t side : {0, 1}) {
        if (!trails_.at(side)) continue;
        for (const auto& [place, answer] : trails_.at(side)->answers()) places_.push_back(place);
        lines.at(side) = {run_name(side), trails_.at(side)->rewards()};
    }
    std::sort(places_.begin(), places_.end());
    places_.erase(std::unique(places_.begin(), places_.end()), places_.end());
    step_rows_->reset(static_cast<int>(places_.size()));
    chart_->set_lines(lines[0], lines[1]);
    // The other run may answer first, and lack the step that is wanted.
    if (places_.empty() || trails_[0]->answers().empty()) {
        for (const size_t side : {0, 1}) show_answer(side);
        return;
    }
    const auto wanted = place_.first < 0 ? places_.end() : std::ranges::lower_bound(places_, place_);
    step_view_->selectRow(static_cast<int>(std::min(wanted, places_.end() - 1) - places_.begin()));
    step_view_->scrollTo(step_view_->currentIndex());
}

void FollowWindow::show_answer(size_t side) {
    ResponsePane& pane = *panes_.at(side);
    const auto recolor = [this] { bar_->take_charge_of({panes_[0]->text, panes_[1]->text}); };
    const app::PromptTrail::Answer* answer = answer_at(step_view_->currentIndex().row(), side);
    const app::PromptTrail* trail = trails_.at(side).get();
    asking_.at(side) = std::make_unique<QObject>();
    if (answer == nullptr) {
        pane.title->setText(run_name(side));
        pane.clear(trail == nullptr || !trail->is_read() ? "Reading…"
                   : trail->answers().empty()
                       ? "That run does not hold out this prompt. Choose another run or prompt."
                       : "It has no response at this step.");
        return recolor();
    }
    const auto show = [this, side, &pane, recolor](const app::SharedSample& full) {
        const app::Sample& sample = full->sample;
        if (side == 0) prompt_->set_prompt(sample.prompt, !sample.user_message.isEmpty());
        pane.title->setText(QString("%1 at step %2").arg(run_name(side), QString::number(sample.step)));
        pane.show_response("reward " + app::figure(sample.reward) + " · KL " + app::figure(sample.kl),
                           sample.response, full->tokens);
        recolor();
    };
    app::ask_full_sample(side == 0 ? run_.sample_service() : *other_, asking_.at(side).get(), answer->id,
                         show, [&pane, recolor](const QString& why) {
                             pane.clear("It cannot be read. " + why);
                             recolor();
                         });
}

}  // namespace reins::ui
