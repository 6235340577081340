#include "app/samples/sample_table.h"

#include <algorithm>
#include <array>

#include "app/run/record_parsing.h"
#include "app/widgets/cell_text.h"
#include "app/widgets/formatting.h"
#include "schema/records/records.h"

namespace reins::app {
namespace {

constexpr int kBlockRows = 100;
constexpr int kMaxMissingBlocks = 3;
constexpr int kMaxCellChars = 300;
constexpr int kMaxCellCharsInSearch = 2000;  // more text, so that the match can be found
constexpr int kCharsBeforeMatch = 14;
constexpr LiveQuery::Throttle kVisibleThrottle{250, 5};
constexpr LiveQuery::Throttle kHiddenThrottle{500, 50};

index::PageRequest page_request(const SampleSearch& search, int offset, int limit) {
    return {.filter = filter_json(search.filter, search.upto),
            .sort = search.sort_key.toStdString(),
            .descending = search.descending,
            .offset = offset,
            .limit = limit,
            .max_chars = search.filter.text.isEmpty() ? kMaxCellChars : kMaxCellCharsInSearch};
}

const SampleColumn& column_named(const Sample& sample, const QString& name) {
    static const SampleColumn none;
    const auto found = std::ranges::find(sample.columns, name, &SampleColumn::name);
    return found != sample.columns.end() ? *found : none;
}

// A cell is too narrow for most texts, so it starts shortly before the search match.
QString text_cell(const QString& text, const SampleFilter& filter, SearchField field) {
    const auto found = filter.find_in(text, field);
    if (!found || found->first <= kCharsBeforeMatch + 1) return one_line(text);
    qsizetype start = found->first - kCharsBeforeMatch;
    // Avoid starting in the middle of a short word.
    if (const qsizetype word = text.lastIndexOf(' ', start - 1) + 1; start - word <= 8) start = word;
    if (start <= 1) return one_line(text);
    return "…" + one_line(text.mid(text[start].isLowSurrogate() ? start + 1 : start));
}

QVariant sample_cell(const Sample& sample, int column, const QString& data_column,
                     const SampleFilter& filter) {
    switch (column) {
        case SampleTable::Split:
            return !sample.set.isEmpty() ? one_line(sample.set) : sample.is_eval ? "eval" : "train";
        case SampleTable::Text:
            return format_origin(sample.origin);
        case SampleTable::Margin:
            return format_fixed_number(sample.margin);
        case SampleTable::Loss:
            return format_fixed_number(sample.loss);
        case SampleTable::Pass:
            return format_pass(sample.pass);
        case SampleTable::Data:
            return one_line(column_named(sample, data_column).text);
        case SampleTable::Reward:
            return format_fixed_number(sample.reward);
        case SampleTable::Kl:
            return format_fixed_number(sample.kl);
        case SampleTable::Length:
            return sample.length ? QString::number(*sample.length) : format_fixed_number(std::nullopt);
        case SampleTable::Turns:
            return sample.turn_count;
        case SampleTable::Calls:
            return sample.call_count;
        case SampleTable::Prompt:
            return text_cell(sample.prompt_gist(), filter, SearchField::Prompt);
        case SampleTable::Response:
            return text_cell(sample.response, filter, SearchField::Response);
        case SampleTable::Finish:
            return sample.origin == Origin::Generated ? one_line(format_finish_reason(sample)) : QString();
        case SampleTable::Rank:
            return sample.rank;
        default:
            return sample.step;
    }
}

QVariant sample_alignment(int column) {
    const bool is_number =
        column == SampleTable::Step || column == SampleTable::Reward || column == SampleTable::Margin ||
        column == SampleTable::Loss || column == SampleTable::Kl || column == SampleTable::Length ||
        column == SampleTable::Turns || column == SampleTable::Calls || column >= SampleTable::Rank;
    return static_cast<int>(Qt::AlignVCenter | (is_number ? Qt::AlignRight : Qt::AlignLeft));
}

}  // namespace

QString format_origin(Origin origin) {
    constexpr std::array words = {"generated", "given", "chosen", "rejected"};
    return words.at(static_cast<size_t>(origin));
}

QString format_finish_reason(const QString& finish) {
    if (finish == "length") return "truncated";
    if (finish == "end") return "EOS token";
    if (finish == "max_turns") return "turn limit";
    if (is_failed_finish(finish.toStdString())) return format_failure(finish);
    return finish == "stop" ? "stop string" : finish;
}

QString format_finish_reason(const Sample& sample) {
    return format_finish_reason(sample.finish);
}

struct SampleTable::Page {
    int64_t samples = 0;
    int total = 0;
    int offset = 0;
    std::vector<Sample> rows;
    std::vector<int> located;  // -1 for a sample that does not match
};

SampleTable::Page SampleTable::to_page(const index::PageReply& reply) {
    Page page{.samples = reply.progress.samples,
              .total = static_cast<int>(reply.total),
              .offset = static_cast<int>(reply.offset)};
    for (const Json& row : reply.rows) page.rows.push_back(to_sample(row));
    for (const std::optional<int64_t>& row : reply.located)
        page.located.push_back(static_cast<int>(row.value_or(-1)));
    return page;
}

SampleTable::SampleTable(SampleService& service) : service_(service), query_(service, kHiddenThrottle) {
    fetch_timer_.setSingleShot(true);
    connect(&fetch_timer_, &QTimer::timeout, this, &SampleTable::fetch_missing);
    connect(&query_, &LiveQuery::failed, this, [this] { fail(query_.failure()); });
    connect(&service, &SampleService::rewound, this, &SampleTable::restart_search);
    connect(&service, &SampleService::summary_changed, this, &SampleTable::add_reward_columns);
    query_.set_query([this] { return next_request(); }, to_page,
                     [this](Page page) { on_query_result(std::move(page)); });
}

void SampleTable::set_filter(const SampleFilter& filter) {
    const bool same = filter_json(filter) == filter_json(filter_);
    filter_ = filter;
    if (same) return;
    seek_target_.reset();
    first_in_view_ = 0;
    restart_search();
}

void SampleTable::sort(int column, Qt::SortOrder order) {
    if (column < 0 || column >= columnCount() || (column == sort_column_ && order == sort_order_)) return;
    sort_column_ = column;
    sort_order_ = order;
    first_in_view_ = 0;
    emit headerDataChanged(Qt::Horizontal, 0, columnCount() - 1);
    restart_search();
}

void SampleTable::show_data_column(const QString& name) {
    if (std::exchange(data_column_, name) == name) return;
    emit headerDataChanged(Qt::Horizontal, Data, Data);
    if (!rows_.empty())
        emit dataChanged(index(rows_.begin()->first, Data), index(rows_.rbegin()->first, Data));
    if (sort_column_ == Data) restart_search();
    emit results_changed();
}

// A column is never removed, so that the others keep their numbers. A rollback may only make it irrelevant.
void SampleTable::add_reward_columns() {
    for (const std::string& name : service_.summary().rewards) {
        if (rewards_.contains(qt(name))) continue;
        beginInsertColumns({}, columnCount(), columnCount());
        rewards_ << qt(name);
        endInsertColumns();
    }
}

bool SampleTable::is_column_relevant(int column) const {
    const index::SampleFacts& run = service_.summary();
    if (column >= kColumns)
        return std::ranges::count(run.rewards, rewards_[column - kColumns].toStdString()) > 0;
    const bool offline = run.has_pairs || run.has_examples;
    switch (column) {
        case Pass:
            return run.has_passes;
        case Text:
            return offline;
        case Data:
            return !data_column_.isEmpty();
        case Margin:
            return run.has_pairs;
        case Loss:
            return run.has_examples;
        case Reward:
            return !offline || run.has_rewards;
        case Kl:
            return run.has_kl;
        case Length:
            return run.has_lengths;
        case Turns:
            return run.has_episodes;
        case Calls:
            return !run.tools.empty() || std::ranges::count(run.failures, "unknown_tool") > 0;
        case Finish:
            return !offline || run.has_generations;
        case Rank:
            return run.ranks > 1 && !run.has_pairs;  // a pair's texts need the space
        default:
            return true;
    }
}

SampleTable::Column SampleTable::measure() const {
    const index::Measure measure = service_.summary().measure;
    return measure == index::Measure::Margin ? Margin : measure == index::Measure::Loss ? Loss : Reward;
}

void SampleTable::retry() {
    service_.retry();
    restart_search();
}

const Sample* SampleTable::at(int row) const {
    if (const auto found = rows_.find(row); found != rows_.end()) return &found->second;
    if (row < 0 || row >= row_count_) return nullptr;
    // Blocks that the user scrolled past are not fetched.
    missing_.removeOne(row / kBlockRows);
    missing_ << row / kBlockRows;
    if (missing_.size() > kMaxMissingBlocks) missing_.removeFirst();
    if (!fetch_timer_.isActive()) fetch_timer_.start(0);
    return nullptr;
}

void SampleTable::set_rows_in_view(int first, int last) {
    if (needs_reset_) return;
    first_in_view_ = first;
    last_in_view_ = last;
}

void SampleTable::select(int row) {
    if (std::exchange(selected_row_, row) == row) return;
    const Sample* sample = at(row);
    selected_ = sample != nullptr ? std::optional(*sample) : std::nullopt;
    if (sample != nullptr || row < 0) emit selected_changed();
}

void SampleTable::seek(int64_t ordinal) {
    seek_target_ = ordinal;
    restart_search();
}

void SampleTable::set_frozen(bool frozen) {
    frozen_ = frozen;
    query_.set_paused(frozen_ && !needs_reset_);
}

void SampleTable::set_visible(bool visible) {
    query_.set_throttle(visible ? kVisibleThrottle : kHiddenThrottle);
}

SampleSearch SampleTable::requested_search() const {
    constexpr std::array<const char*, kColumns> keys = {
        "step", "split",  "pass",  "kind",  "step",   "margin",   "reward", "loss",
        "kl",   "length", "turns", "calls", "prompt", "response", "finish", "rank"};
    const bool by_data = sort_column_ == Data && !data_column_.isEmpty();
    const QString key = sort_column_ >= kColumns ? "reward:" + rewards_[sort_column_ - kColumns]
                        : by_data                ? "column:" + data_column_
                                                 : QString(keys.at(sort_column_));
    return {filter_, key, sort_order_ == Qt::DescendingOrder};
}

void SampleTable::restart_search() {
    needs_reset_ = true;
    failure_.clear();
    cancel_fetches();
    query_.restart();
    query_.set_paused(false);
    emit results_changed();
}

// The selected row if it is visible, else the first visible row. At the very top there is no anchor, so new
// samples come into view.
SampleTable::Anchor SampleTable::view_anchor() const {
    if (selected_ && selected_row_ >= first_in_view_ && selected_row_ <= last_in_view_)
        return {selected_row_, selected_->ordinal};
    const Sample* first = first_in_view_ > 0 ? at(first_in_view_) : nullptr;
    return first != nullptr ? Anchor{first_in_view_, first->ordinal} : Anchor{};
}

index::PageRequest SampleTable::next_request() {
    requested_selection_ = {selected_row_, seek_target_.value_or(selected_ ? selected_->ordinal : -1)};
    requested_view_ = seek_target_ ? Anchor{-1, *seek_target_} : needs_reset_ ? Anchor{} : view_anchor();
    const bool anchored = requested_view_.ordinal >= 0;
    index::PageRequest request = page_request(requested_search(), anchored ? -kBlockRows : first_in_view_,
                                              (anchored ? 2 : 1) * kBlockRows);
    if (anchored) request.around = requested_view_.ordinal;
    for (const Anchor& anchor : {requested_selection_, requested_view_}) {
        if (anchor.ordinal >= 0) request.locate.push_back(anchor.ordinal);
    }
    return request;
}

void SampleTable::on_query_result(Page page) {
    if (requested_selection_.ordinal < 0) page.located.insert(page.located.begin(), -1);
    page.located.resize(2, -1);
    failure_.clear();
    if (needs_reset_) {
        reset_rows(std::move(page));
    } else if (page.samples < total() || page.total < row_count_) {
        restart_search();
    } else {
        grow(std::move(page));
    }
    emit results_changed();
}

void SampleTable::reset_rows(Page page) {
    const int found = page.located[0];
    const int top =
        std::max(0, seek_target_ && found >= 0 ? found - 1 : std::min(first_in_view_, page.total - 1));
    const std::optional<Sample> before = std::exchange(selected_, std::nullopt);
    beginResetModel();
    rows_.clear();
    shown_ = requested_search();
    shown_.upto = page.samples;
    row_count_ = page.total;
    selected_row_ = found;
    for (int row = page.offset; Sample & sample : page.rows) rows_[row++] = std::move(sample);
    needs_reset_ = false;
    first_in_view_ = top;
    if (const Sample* sample = at(found)) selected_ = *sample;
    const bool kept = before && found >= 0 && before->ordinal == requested_selection_.ordinal;
    if (kept && !selected_) selected_ = before;
    seek_target_.reset();
    endResetModel();
    // After a resume, the same ordinal may belong to another sample.
    if (!kept || selected_->id != before->id || selected_->response != before->response)
        emit selected_changed();
    emit top_moved(top);
}

// Only the anchors need exact positions, because all other rows are fetched again.
void SampleTable::grow(Page page) {
    const Anchor view = view_anchor();
    const bool has_moved = selected_row_ != requested_selection_.row || view.row != requested_view_.row;
    const bool lacks_anchor =
        (selected_row_ >= 0 && requested_selection_.ordinal < 0) || (first_in_view_ > 0 && view.row < 0);
    if (frozen_ || (page.total > row_count_ && (has_moved || lacks_anchor))) return query_.schedule();
    if (page.total == row_count_) {
        shown_.upto = page.samples;
        return;
    }
    std::map<int, int> moves;
    if (selected_row_ >= 0) moves[selected_row_] = page.located[0];
    if (view.row >= 0) moves[view.row] = page.located[1];
    int shift = 0;
    for (const auto& [from, to] : moves) {
        if (to - from < shift || to - from > page.total - row_count_) return restart_search();
        shift = to - from;
    }

    const int top = view.row >= 0 ? first_in_view_ + page.located[1] - view.row : 0;
    cancel_fetches();
    shown_.upto = page.samples;
    shift = 0;
    for (const auto& [from, to] : moves) {
        insert_rows(from + shift, to - from - shift);
        shift = to - from;
    }
    insert_rows(row_count_, page.total - row_count_);
    rows_.clear();
    cache_rows(page);
    emit top_moved(top);
}

void SampleTable::insert_rows(int before, int count) {
    if (count == 0) return;
    beginInsertRows({}, before, before + count - 1);
    std::map<int, Sample> moved;
    for (auto& [row, sample] : rows_) moved[row < before ? row : row + count] = std::move(sample);
    rows_ = std::move(moved);
    row_count_ += count;
    if (selected_row_ >= before) selected_row_ += count;
    endInsertRows();
}

void SampleTable::fetch_missing() {
    if (fetch_id_ != 0 || needs_reset_ || missing_.isEmpty() || !failure_.isEmpty()) return;
    const int block = missing_.takeLast();
    const auto on_page = [this, block](Page page) {
        fetch_id_ = 0;
        missing_.removeOne(block);
        if (page.total != row_count_) return restart_search();
        cache_rows(page);
        fetch_missing();
    };
    fetch_id_ = service_.query(this, page_request(shown_, block * kBlockRows, kBlockRows), to_page, on_page,
                               [this](const QString& why) { fail(why); });
}

void SampleTable::cache_rows(Page& page) {
    if (page.rows.empty()) return;
    int row = page.offset;
    for (Sample& sample : page.rows) rows_[row++] = std::move(sample);
    while (std::ssize(rows_) > kMaxCachedRows) {
        const bool first_is_farther =
            page.offset - rows_.begin()->first > rows_.rbegin()->first - page.offset;
        rows_.erase(first_is_farther ? rows_.begin() : std::prev(rows_.end()));
    }
    emit dataChanged(index(page.offset, 0), index(row - 1, columnCount() - 1));
    if (selected_ || at(selected_row_) == nullptr) return;
    selected_ = *at(selected_row_);
    emit selected_changed();
}

void SampleTable::cancel_fetches() {
    service_.cancel(std::exchange(fetch_id_, 0));
    missing_.clear();
}

void SampleTable::fail(const QString& why) {
    cancel_fetches();
    failure_ = why;
    emit results_changed();
}

int SampleTable::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : row_count_;
}

int SampleTable::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : kColumns + static_cast<int>(rewards_.size());
}

QVariant SampleTable::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    if (role == Qt::TextAlignmentRole) return sample_alignment(index.column());
    if (role != Qt::DisplayRole) return {};
    const Sample* sample = at(index.row());
    if (sample == nullptr) return index.column() == Response ? QString("…") : QString();
    if (index.column() >= kColumns)
        return format_fixed_number(sample->named_reward(rewards_[index.column() - kColumns]));
    return sample_cell(*sample, index.column(), data_column_, shown_.filter);
}

QVariant SampleTable::headerData(int section, Qt::Orientation orientation, int role) const {
    constexpr std::array titles = {"Step",   "Split",    "Pass",   "Text",   "",      "Margin",
                                   "Reward", "Loss",     "KL",     "Length", "Turns", "Calls",
                                   "Prompt", "Response", "Finish", "Rank"};
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount()) return {};
    if (role == Qt::TextAlignmentRole) return sample_alignment(section);
    if (role != Qt::DisplayRole) return {};
    const QString arrow = sort_arrow(sort_order_ == Qt::DescendingOrder);
    const QString title = section >= kColumns ? one_line(rewards_[section - kColumns])
                          : section == Data   ? one_line(data_column_)
                                              : QString(titles.at(section));
    return title + (section == sort_column_ ? arrow : QString());
}

}  // namespace reins::app
