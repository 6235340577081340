#include "app/prompts/prompt_table.h"

#include <algorithm>
#include <array>
#include <utility>

#include "app/widgets/cell_text.h"
#include "app/widgets/formatting.h"

namespace reins::app {
namespace {

constexpr size_t kMaxMissingPrompts = 200;
constexpr size_t kMaxFetchedPrompts = 5000;

std::optional<index::LedgerSort> prompt_sort_of(int column) {
    using Sort = index::LedgerSort;
    constexpr std::array<std::optional<Sort>, PromptTable::kColumns> sorts = {
        Sort::Row,   std::nullopt, Sort::Class,  Sort::Change,
        Sort::First, Sort::Last,   Sort::Solved, Sort::Visits};
    return column >= 0 && column < PromptTable::kColumns ? sorts.at(column) : std::nullopt;
}

QVariant prompt_alignment(int column) {
    const bool is_number = column == PromptTable::Row || column >= PromptTable::First;
    return static_cast<int>((is_number ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter);
}

// The last few visits, for a tool tip or a screen reader.
QString history_text(const index::LedgerPrompt& prompt) {
    constexpr size_t max_listed = 12;
    const size_t skipped = prompt.history.size() - std::min(prompt.history.size(), max_listed);
    QStringList lines;
    if (skipped > 0) lines << "…";
    for (size_t i = skipped; i < prompt.history.size(); ++i) {
        const index::Visit& visit = prompt.history[i];
        lines << QString("%1 %2: mean %3, %4 of %5 solved")
                     .arg(prompt.visits > std::ssize(prompt.history) ? "Up to step" : "Step")
                     .arg(visit.step)
                     .arg(format_number(visit.mean))
                     .arg(visit.solved)
                     .arg(visit.samples);
    }
    return lines.join('\n');
}

QVariant prompt_cell(const index::LedgerPrompt& prompt, int column) {
    switch (column) {
        case PromptTable::Prompt:
            return one_line(qt(prompt.prompt));
        case PromptTable::Class:
            return prompt_class_title(prompt.prompt_class) + (prompt.excluded ? ", excluded" : "");
        case PromptTable::First:
            return format_fixed_number(prompt.first);
        case PromptTable::Last:
            return format_fixed_number(prompt.last);
        case PromptTable::Solved:
            return QString("%1 of %2").arg(prompt.solved).arg(prompt.samples);
        case PromptTable::Visits:
            return QString::number(prompt.visits);
        default:
            return {};
    }
}

}  // namespace

QString prompt_class_title(index::PromptClass prompt_class) {
    constexpr std::array<const char*, index::kPromptClasses> titles = {
        "Always solved", "Never solved", "Learned", "Forgotten", "Mixed", "Seen once", "Unscored"};
    return titles.at(static_cast<size_t>(prompt_class));
}

QString prompt_class_definition(index::PromptClass prompt_class) {
    constexpr std::array<const char*, index::kPromptClasses> definitions = {
        "Every one of its samples was solved, and it has at least two.",
        "None of its samples was solved, and it has at least two.",
        "Under half its samples were solved at first, and at least half lately.",
        "At least half its samples were solved earlier, and under half lately.",
        "Sometimes solved, but neither learned nor forgotten.",
        "One visit with one sample or mixed results, so it has no trend yet.",
        "None of its samples has this score."};
    return definitions.at(static_cast<size_t>(prompt_class));
}

PromptTable::PromptTable(SampleService& service, QObject* parent)
    : QAbstractTableModel(parent), service_(service), list_(service, {.min_interval_ms = 500}) {
    fetch_timer_.setSingleShot(true);
    connect(&fetch_timer_, &QTimer::timeout, this, &PromptTable::fetch_missing);
    connect(&list_, &LiveQuery::failed, this, &PromptTable::changed);
    pause_if_idle();
    list_.set_query([this] { return request_; }, kWholeReply,
                    [this](index::LedgerReply ledger) { show_ledger(std::move(ledger)); });
}

void PromptTable::set_request(index::LedgerRequest request) {
    request_ = std::move(request);
    is_searching_ = true;
    list_.restart();
    pause_if_idle();
    emit headerDataChanged(Qt::Horizontal, 0, kColumns - 1);
    emit changed();
}

void PromptTable::retry() {
    failure_.clear();
    service_.retry();
    set_request(request_);
}

void PromptTable::set_visible(bool visible) {
    is_visible_ = visible;
    pause_if_idle();
}

void PromptTable::set_frozen(bool frozen) {
    is_frozen_ = frozen;
    pause_if_idle();
}

bool PromptTable::is_behind() const {
    return is_frozen_ && service_.summary().samples != ledger_.progress.samples;
}

void PromptTable::pause_if_idle() {
    list_.set_paused(!is_visible_ || (is_frozen_ && !is_searching_));
}

void PromptTable::show_ledger(index::LedgerReply ledger) {
    if (is_frozen_ && !is_searching_) return list_.schedule();
    beginResetModel();
    ledger_ = std::move(ledger);
    is_searching_ = false;
    service_.cancel(std::exchange(fetch_, 0));
    missing_.clear();
    for (auto& entry : fetched_) entry.second.is_current = false;
    endResetModel();
    emit changed();
}

const index::LedgerPrompt* PromptTable::at(int row) const {
    if (row < 0 || row >= rowCount()) return nullptr;
    const auto found = fetched_.find(ledger_.ids[row]);
    if ((found == fetched_.end() || !found->second.is_current) && std::ranges::count(missing_, row) == 0) {
        missing_.push_back(row);
        if (missing_.size() > kMaxMissingPrompts) missing_.pop_front();  // scrolled past
        fetch_timer_.start(0);
    }
    if (found == fetched_.end()) return nullptr;
    const std::optional<index::LedgerPrompt>& prompt = found->second.prompt;
    return prompt ? &*prompt : nullptr;
}

void PromptTable::fetch_missing() {
    if (fetch_ != 0 || missing_.empty()) return;
    if (fetched_.size() > kMaxFetchedPrompts) fetched_.clear();
    const std::deque<int> rows = std::exchange(missing_, {});
    index::HistoriesRequest request{.solved = {ledger_.rule.reward, ledger_.rule.threshold}};
    for (const int row : rows) {
        request.ids.push_back(ledger_.ids[row]);
        fetched_[ledger_.ids[row]].is_current = true;
    }
    fetch_ = service_.query(
        this, request, kWholeReply,
        [this, rows](index::HistoriesReply reply) {
            fetch_ = 0;
            for (index::LedgerPrompt& prompt : reply.prompts) {
                Fetched& entry = fetched_[prompt.id];
                entry.prompt = std::move(prompt);
            }
            for (const int row : rows) emit dataChanged(index(row, 0), index(row, kColumns - 1));
            if (!std::exchange(failure_, {}).isEmpty()) emit changed();
            fetch_missing();
        },
        [this](const QString& why) {
            fetch_ = 0;
            failure_ = why;
            emit changed();
        });
}

int PromptTable::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(ledger_.ids.size());
}

int PromptTable::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : kColumns;
}

QVariant PromptTable::data(const QModelIndex& cell, int role) const {
    if (!cell.isValid()) return {};
    if (role == Qt::TextAlignmentRole) return prompt_alignment(cell.column());
    const bool describes_history =
        cell.column() == History && (role == Qt::ToolTipRole || role == Qt::AccessibleTextRole);
    if (role != Qt::DisplayRole && !describes_history) return {};
    if (cell.column() == Row) return QString::number(ledger_.ids[cell.row()]);
    const index::LedgerPrompt* prompt = at(cell.row());
    if (prompt == nullptr) return cell.column() == Prompt ? QVariant("…") : QVariant();
    return describes_history ? history_text(*prompt) : prompt_cell(*prompt, cell.column());
}

QVariant PromptTable::headerData(int section, Qt::Orientation orientation, int role) const {
    constexpr std::array titles = {"Row", "Prompt", "Class", "History", "First", "Last", "Solved", "Visits"};
    constexpr std::array tips = {
        "The row of the training data, counted from 0",
        "The prompt, or a chat's last user message",
        "How the prompt fared over the run",
        "The mean at each visit, over the run's steps. A filled dot had at least half "
        "its samples solved. Sorts by the change from first to last.",
        "The mean at the first visit",
        "The mean at the latest visit",
        "Solved samples, over all visits",
        "The number of steps that drew this prompt"};
    if (orientation != Qt::Horizontal || section < 0 || section >= kColumns) return {};
    if (role == Qt::TextAlignmentRole) return prompt_alignment(section);
    if (role == Qt::ToolTipRole) return tips.at(section);
    if (role != Qt::DisplayRole) return {};
    const QString arrow =
        prompt_sort_of(section) == request_.sort ? sort_arrow(request_.descending) : QString();
    return QString(titles.at(section)) + arrow;
}

void PromptTable::sort(int column, Qt::SortOrder order) {
    const std::optional<index::LedgerSort> key = prompt_sort_of(column);
    if (!key) return;
    index::LedgerRequest request = request_;
    request.sort = *key;
    request.descending = order == Qt::DescendingOrder;
    set_request(std::move(request));
}

}  // namespace reins::app
