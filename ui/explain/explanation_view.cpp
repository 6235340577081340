#include "ui/explain/explanation_view.h"

#include <QHeaderView>
#include <QPainter>
#include <QStackedWidget>
#include <QStyledItemDelegate>
#include <QTabBar>
#include <QTableView>
#include <algorithm>
#include <cmath>

#include "app/explain/step_explainer.h"
#include "app/widgets/cell_table.h"
#include "app/widgets/formatting.h"
#include "schema/records/transcript.h"
#include "ui/conversation/conversation_text.h"
#include "ui/theme/theme.h"
#include "ui/tokens/token_bar.h"
#include "ui/widgets/basics.h"

namespace reins::ui {
namespace {

constexpr int kShareTextWidth = 68;

// Draws a share as a bar after its number. A full bar is the whole gradient, and a negative share is hollow.
class ShareDelegate : public QStyledItemDelegate {
public:
    ShareDelegate(std::function<double(int row)> share, QObject* parent)
        : QStyledItemDelegate(parent), share_(std::move(share)) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        QStyleOptionViewItem background = option;
        initStyleOption(&background, index);
        const QString text = std::exchange(background.text, {});
        option.widget->style()->drawControl(QStyle::CE_ItemViewItem, &background, painter, option.widget);
        const QRectF cell = option.rect;
        painter->save();
        painter->setPen(colors().text);
        painter->drawText(QRectF(cell.left(), cell.top(), kShareTextWidth - 8, cell.height()),
                          Qt::AlignRight | Qt::AlignVCenter, text);
        if (const double share = share_(index.row()); std::isfinite(share) && share != 0) {
            const double length = std::min(1.0, std::abs(share)) * (cell.width() - kShareTextWidth - 8);
            painter->setPen(colors().accent);
            painter->setBrush(share > 0 ? QBrush(colors().accent) : QBrush());
            painter->drawRect(QRectF(cell.left() + kShareTextWidth, cell.center().y() - 4, length, 8));
        }
        painter->restore();
    }

private:
    std::function<double(int row)> share_;
};

// The first column is the share, and the second stretches.
QTableView* make_share_table(const QString& name, app::CellTable* model, std::function<double(int)> share) {
    QTableView* view = make_table(name, model);
    view->setItemDelegateForColumn(0, new ShareDelegate(std::move(share), view));
    view->horizontalHeader()->setDefaultSectionSize(88);
    view->horizontalHeader()->resizeSection(0, 140);
    view->horizontalHeader()->setSectionResizeMode(1, QHeaderView::Stretch);
    return view;
}

QString signed_number(std::optional<double> value) {
    return (value.value_or(0) > 0 ? "+" : "") + app::format_fixed_number(value);
}

QString term_title(const TermShare& term) {
    return (term.kind == TermKind::Reward ? "Reward: " : "") + app::qt(term.name);
}

QString summarize_explanation(const Explanation& explanation) {
    QStringList parts{"Gradient norm " + app::format_number(explanation.gradient_norm)};
    if (explanation.updates > 1)
        parts.front() += QString(" in the first of %1 updates").arg(explanation.updates);
    if (explanation.gradient_norm > 0 && !explanation.prompts.empty()) {
        parts << QString("the top prompt, row %1, has %2 of it")
                     .arg(explanation.prompts.front().row)
                     .arg(app::format_share(explanation.prompts.front().share));
    }
    const auto kl = std::ranges::find(explanation.terms, TermKind::Kl, &TermShare::kind);
    if (kl != explanation.terms.end()) parts << "the KL term has " + app::format_share(kl->share);
    if (explanation.check.matches) parts << "the replay matches the record";
    QString text = parts.join(" · ");
    for (const std::string& note : explanation.notes) text += '\n' + app::qt(note);
    return text;
}

constexpr size_t kCallBytesInCell = 80;

std::vector<Turn> turns_of(const ExplainedSample& sample) {
    if (!sample.turns) return {};
    try {
        return turns_from_record(
            {{"turns", *sample.turns}, {"turn_stats", sample.turn_stats.value_or(Json())}});
    } catch (const Json::exception&) {
        return {};
    }
}

app::TokenStats changes_of(const ExplainedSample& sample) {
    if (sample.token_changes.empty() || sample.token_changes.size() != sample.token_texts.size()) {
        return {.missing_reason = sample.score_change ? "A reward model gives one score to the whole text."
                                                      : "This sample has no trained tokens."};
    }
    app::TokenStats stats;
    for (const std::string& text : sample.token_texts) stats.texts << app::qt(text);
    stats.metrics.at(static_cast<size_t>(app::TokenMetric::Change)) = sample.token_changes;
    return stats;
}

}  // namespace

ExplanationView::ExplanationView()
    : summary_(make_paragraph({})),
      tabs_(make_tab_bar("shares", {"By sample", "By prompt", "By reward"})),
      tables_(new QStackedWidget),
      caption_(make_label({}, "strong")),
      prompt_(new LongText("Explained prompt")),
      response_(new ConversationText("Explained response")),
      token_bar_(new TokenBar),
      fork_(make_button({})) {
    summary_->setObjectName("explanation summary");
    QHBoxLayout* row = make_row(nullptr, {}, kGap);
    row->addWidget(make_shares(), 5);
    row->addWidget(make_detail(), 4);
    QVBoxLayout* column = make_column(this, {}, 6);
    column->addWidget(summary_);
    column->addLayout(row, 1);
}

QTableView* ExplanationView::table(Tab tab) const {
    return static_cast<QTableView*>(tables_->widget(tab));
}

QString ExplanationView::sample_cell(int row, int column) const {
    const ExplainedSample& sample = explanation_->samples.at(row);
    switch (column) {
        case 0:
            return sample.in_first_update ? app::format_share(sample.gradient_share) : "later";
        case 1:
            return app::qt(sample.turns ? transcript(turns_of(sample), kCallBytesInCell) : sample.response);
        case 2:
            return app::format_fixed_number(sample.reward);
        case 3:
            return app::format_fixed_number(sample.advantage);
        default:
            return signed_number(sample.logprob_change ? sample.logprob_change : sample.score_change);
    }
}

QWidget* ExplanationView::make_shares() {
    auto* samples = new app::CellTable(
        {{"Gradient share"}, {"Response"}, {"Reward", true}, {"Advantage", true}, {"Δ log-prob", true}},
        [this](int row, int column) { return sample_cell(row, column); }, this);
    auto* prompts = new app::CellTable(
        {{"Gradient share"}, {"Prompt"}, {"Row", true}},
        [this](int row, int column) {
            const PromptShare& prompt = explanation_->prompts.at(row);
            return column == 0
                       ? is_in_first_update(*explanation_, prompt) ? app::format_share(prompt.share) : "later"
                   : column == 1 ? app::qt(prompt.prompt)
                                 : QString::number(prompt.row);
        },
        this);
    auto* terms = new app::CellTable(
        {{"Gradient share"}, {"Part of the loss"}},
        [this](int row, int column) {
            const TermShare& term = explanation_->terms.at(row);
            return column == 0 ? app::format_share(term.share) : term_title(term);
        },
        this);
    tables_->addWidget(make_share_table("Shares by sample", samples, [this](int row) {
        return explanation_->samples.at(row).gradient_share;
    }));
    tables_->addWidget(make_share_table("Shares by prompt", prompts,
                                        [this](int row) { return explanation_->prompts.at(row).share; }));
    tables_->addWidget(make_share_table("Shares by reward", terms,
                                        [this](int row) { return explanation_->terms.at(row).share; }));
    setFocusProxy(table(BySample));
    table(ByReward)->setSelectionMode(QAbstractItemView::NoSelection);
    for (const Tab tab : {BySample, ByPrompt}) {
        table(tab)->setSelectionMode(QAbstractItemView::ExtendedSelection);
        const QItemSelectionModel* selection = table(tab)->selectionModel();
        connect(selection, &QItemSelectionModel::selectionChanged, this, &ExplanationView::show_selection);
        connect(selection, &QItemSelectionModel::currentRowChanged, this, &ExplanationView::show_selection);
    }
    connect(tabs_, &QTabBar::currentChanged, this, [this](int tab) {
        tables_->setCurrentIndex(tab);
        setFocusProxy(tables_->currentWidget());
        show_selection();
    });
    auto* shares = new QWidget;
    QVBoxLayout* column = make_column(shares, {}, 6);
    column->addWidget(tabs_);
    column->addWidget(tables_, 1);
    column->addWidget(
        make_paragraph("A share is a part's gradient projected on the whole. The shares sum to 100%, and a "
                       "negative one pulled "
                       "against the update.",
                       "muted"));
    return shares;
}

QWidget* ExplanationView::make_detail() {
    prompt_->setProperty("role", "excerpt");
    caption_->setObjectName("explained sample");
    fork_->setObjectName("fork without prompt");
    fork_->setToolTip(
        "A new run that skips the prompt, from the last checkpoint before this step or from the start");
    QPushButton* samples = make_button("Show the step's &samples", "quiet");
    samples->setObjectName("show explained samples");
    connect(samples, &QPushButton::clicked, this, &ExplanationView::samples_requested);
    connect(fork_, &QPushButton::clicked, this, [this] { emit fork_without_requested(selected_rows()); });
    QHBoxLayout* actions = make_row();
    actions->addStretch();
    actions->addWidget(samples);
    actions->addWidget(fork_);
    auto* detail = new QWidget;
    QVBoxLayout* column = make_column(detail, {}, 6);
    caption_->setMinimumHeight(tabs_->sizeHint().height());
    column->addWidget(caption_);
    column->addWidget(prompt_, 1);
    column->addWidget(response_, 3);
    column->addWidget(token_bar_);
    column->addWidget(token_bar_->readout());
    column->addLayout(actions);
    return detail;
}

void ExplanationView::show_explanation(std::shared_ptr<const Explanation> explanation) {
    const auto model = [this](Tab tab) { return static_cast<app::CellTable*>(table(tab)->model()); };
    for (const Tab tab : {BySample, ByPrompt, ByReward}) model(tab)->reset(0);
    explanation_ = std::move(explanation);
    const std::vector<ExplainedSample>& samples = explanation_->samples;
    model(BySample)->reset(static_cast<int>(samples.size()));
    model(ByPrompt)->reset(static_cast<int>(explanation_->prompts.size()));
    model(ByReward)->reset(static_cast<int>(explanation_->terms.size()));
    const auto any = [&](auto member) {
        return std::ranges::any_of(samples,
                                   [&](const ExplainedSample& one) { return (one.*member).has_value(); });
    };
    table(BySample)->setColumnHidden(2, !any(&ExplainedSample::reward));
    table(BySample)->setColumnHidden(3, !any(&ExplainedSample::advantage));
    model(BySample)->set_title(4, any(&ExplainedSample::score_change) ? "Δ score" : "Δ log-prob");
    summary_->setText(summarize_explanation(*explanation_));
    // Both tabs start on the prompt that the summary names. The top sample may be another's, as a pair's two
    // shares largely cancel.
    const auto first =
        explanation_->prompts.empty()
            ? samples.begin()
            : std::ranges::find(samples, explanation_->prompts.front().group, &ExplainedSample::group);
    for (const Tab tab : {BySample, ByPrompt}) {
        table(tab)->selectionModel()->setCurrentIndex(
            model(tab)->index(tab == BySample ? static_cast<int>(first - samples.begin()) : 0, 0),
            QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
    }
    show_selection();
}

const ExplainedSample* ExplanationView::current_sample() const {
    const std::vector<ExplainedSample>& samples = explanation_->samples;
    const bool by_prompt = tabs_->currentIndex() == ByPrompt;
    const int row = table(by_prompt ? ByPrompt : BySample)->currentIndex().row();
    if (row < 0) return nullptr;
    if (!by_prompt) return &samples.at(row);
    const auto found =
        std::ranges::find(samples, explanation_->prompts.at(row).group, &ExplainedSample::group);
    return found != samples.end() ? &*found : nullptr;
}

QList<qint64> ExplanationView::selected_rows() const {
    const bool by_prompt = tabs_->currentIndex() == ByPrompt;
    QList<qint64> rows;
    for (const QModelIndex& index :
         table(by_prompt ? ByPrompt : BySample)->selectionModel()->selectedRows()) {
        rows << (by_prompt ? explanation_->prompts.at(index.row()).row
                           : explanation_->samples.at(index.row()).row);
    }
    std::ranges::sort(rows);
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    return rows;
}

void ExplanationView::show_selection() {
    const qsizetype prompts = selected_rows().size();
    fork_->setEnabled(prompts > 0);
    fork_->setText(prompts > 1 ? QString("&Fork without these %1 prompts").arg(prompts)
                               : QString("&Fork without this prompt"));
    const ExplainedSample none;
    const ExplainedSample* current = current_sample();
    const ExplainedSample& sample = current != nullptr ? *current : none;
    caption_->setText(current != nullptr ? QString("%1 · row %2").arg(app::qt(sample.id)).arg(sample.row)
                                         : "");
    prompt_->set_prompt(app::qt(sample.prompt), true);
    response_->set_response(app::qt(sample.response), changes_of(sample),
                            app::to_conversation(turns_of(sample), {}));
    token_bar_->set_texts({response_});
}

}  // namespace reins::ui
