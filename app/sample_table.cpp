#include "app/sample_table.h"

#include <QThreadPool>
#include <algorithm>
#include <array>
#include <cmath>

#include "app/background.h"
#include "app/wording.h"

namespace reins::app {
namespace {

bool has_figure(const std::optional<double>& value) {
    return value && !std::isnan(*value);
}

const SampleColumn& column_named(const Sample& sample, const QString& name) {
    static const SampleColumn none;
    const auto found = std::ranges::find(sample.columns, name, &SampleColumn::name);
    return found != sample.columns.end() ? *found : none;
}

QString pair_key(const Sample& sample, Origin side) {
    return QString("%1 %2 %3 %4 ")
               .arg(sample.step)
               .arg(sample.held_out)
               .arg(sample.group)
               .arg(origin_in_words(side)) +
           sample.set;
}

// Higher is better. A pair counts once.
std::optional<double> merit(const Sample& sample) {
    if (sample.origin == Origin::Generated) return sample.reward;
    if (sample.origin == Origin::Chosen) return sample.margin;
    return sample.loss ? std::optional(-*sample.loss) : std::nullopt;
}

// Samples with no figure go last in either order.
bool sorts_before(const Sample& a, const Sample& b, int column, const QString& data_column, bool rising) {
    const auto ordered = [rising](const auto& x, const auto& y) { return rising ? x < y : y < x; };
    const auto by_figure = [&](const std::optional<double>& x, const std::optional<double>& y) {
        return has_figure(x) && (!has_figure(y) || ordered(*x, *y));
    };
    switch (column) {
        case SampleTable::Split:
            return ordered(std::tie(a.held_out, a.set), std::tie(b.held_out, b.set));
        case SampleTable::Text:
            return ordered(a.origin, b.origin);
        case SampleTable::Margin:
            return by_figure(a.margin, b.margin);
        case SampleTable::Loss:
            return by_figure(a.loss, b.loss);
        case SampleTable::Pass:
            return ordered(a.pass, b.pass);
        case SampleTable::Data: {
            const SampleColumn& x = column_named(a, data_column);
            const SampleColumn& y = column_named(b, data_column);
            return ordered(std::tie(x.number, x.text), std::tie(y.number, y.text));
        }
        case SampleTable::Reward:
            return by_figure(a.reward, b.reward);
        case SampleTable::Kl:
            return by_figure(a.kl, b.kl);
        case SampleTable::Prompt:
            return ordered(a.prompt_gist(), b.prompt_gist());
        case SampleTable::Response:
            return ordered(a.response, b.response);
        case SampleTable::Finish:
            return ordered(a.finish, b.finish);
        case SampleTable::Rank:
            return ordered(a.rank, b.rank);
        default:
            return ordered(a.step, b.step);
    }
}

QVariant sample_cell(const Sample& sample, int column, const QString& data_column) {
    switch (column) {
        case SampleTable::Split:
            return !sample.set.isEmpty() ? sample.set : sample.held_out ? "held out" : "train";
        case SampleTable::Text:
            return origin_in_words(sample.origin);
        case SampleTable::Margin:
            return column_figure(sample.margin);
        case SampleTable::Loss:
            return column_figure(sample.loss);
        case SampleTable::Pass:
            return pass_in_words(sample.pass);
        case SampleTable::Data:
            return one_line(column_named(sample, data_column).text);
        case SampleTable::Reward:
            return column_figure(sample.reward);
        case SampleTable::Kl:
            return column_figure(sample.kl);
        case SampleTable::Prompt:
            return one_line(sample.prompt_gist());
        case SampleTable::Response:
            return one_line(sample.response);
        case SampleTable::Finish:
            return sample.origin == Origin::Generated ? finish_in_words(sample) : QString();
        case SampleTable::Rank:
            return sample.rank;
        default:
            return sample.step;
    }
}

QVariant sample_alignment(int column) {
    const bool is_number = column == SampleTable::Step || column == SampleTable::Reward ||
                           column == SampleTable::Margin || column == SampleTable::Loss ||
                           column == SampleTable::Kl || column == SampleTable::Rank;
    return static_cast<int>(Qt::AlignVCenter | (is_number ? Qt::AlignRight : Qt::AlignLeft));
}

}  // namespace

QString origin_in_words(Origin origin) {
    constexpr std::array words = {"generated", "given", "chosen", "rejected"};
    return words.at(static_cast<size_t>(origin));
}

QString finish_in_words(const Sample& sample) {
    if (sample.finish == "length") return "cut off";
    if (sample.finish == "end") return "end token";
    return sample.finish == "stop" ? "stop string" : sample.finish;
}

bool SampleFilter::accepts(const Sample& sample) const {
    if ((held_out && *held_out != sample.held_out) || (step && *step != sample.step)) return false;
    if (set && *set != sample.set) return false;
    const auto has_text = [this](const QString& whole) { return whole.contains(text, Qt::CaseInsensitive); };
    return has_text(sample.response) || has_text(sample.prompt) ||
           std::ranges::any_of(sample.columns, has_text, &SampleColumn::text);
}

SampleTable::~SampleTable() {
    release_chunks();
}

// Freeing a long run's texts takes long enough to be felt.
void SampleTable::release_chunks() {
    QThreadPool::globalInstance()->start([chunks = std::exchange(chunks_, {}),
                                          passes = std::exchange(passes_, {}),
                                          pairs = std::exchange(pair_texts_, {})] {});
}

void SampleTable::append(std::vector<Sample> samples) {
    if (samples.empty()) return;
    chunks_.push_back(std::make_shared<const std::vector<Sample>>(std::move(samples)));
    for (const Sample& sample : *chunks_.back()) take_note_of(sample);
    arrange();
}

void SampleTable::take_note_of(const Sample& sample) {
    ++total_;
    if (sample.other_pass) passes_.insert(sample.id, &sample);
    if (sample.is_of_pair()) pair_texts_.insert(pair_key(sample, sample.origin), &sample);
    (sample.is_of_pair()                ? seen_.pairs
     : sample.origin == Origin::Example ? seen_.examples
                                        : seen_.generations) = true;
    seen_.rewards = seen_.rewards || sample.reward;
    seen_.kl = seen_.kl || sample.kl;
    if (!sample.set.isEmpty() && !seen_.sets.contains(sample.set)) seen_.sets << sample.set;

    if (!has_figure(merit(sample)) || (sample.held_out && sample.step > 0) || !sample.set.isEmpty()) return;
    StepExtremes& step = extremes_[sample.step];
    if (step.best == nullptr || merit(sample) > merit(*step.best)) step.best = &sample;
    if (step.worst == nullptr || merit(sample) <= merit(*step.worst)) step.worst = &sample;
}

void SampleTable::clear() {
    beginResetModel();
    rows_.clear();
    extremes_.clear();
    release_chunks();
    total_ = 0;
    seen_ = {};
    shown_generation_ = ++generation_;
    endResetModel();
    emit arranged();
}

void SampleTable::set_filter(const SampleFilter& filter) {
    if (filter == filter_) return;
    filter_ = filter;
    ++generation_;
    arrange();
}

void SampleTable::show_data_column(const QString& name) {
    if (std::exchange(data_column_, name) == name) return;
    emit headerDataChanged(Qt::Horizontal, Data, Data);
    arrange();
}

bool SampleTable::has_use_for(int column) const {
    const bool offline = seen_.pairs || seen_.examples;
    switch (column) {
        case Pass:
            return !passes_.isEmpty();
        case Text:
            return offline;
        case Data:
            return !data_column_.isEmpty();
        case Margin:
            return seen_.pairs;
        case Loss:
            return seen_.examples;
        case Reward:
            return !offline || seen_.rewards;
        case Kl:
            return !offline || seen_.kl;
        case Finish:
            return !offline || seen_.generations;
        case Rank:
            return !seen_.pairs;  // the texts need the room
        default:
            return true;
    }
}

const Sample* SampleTable::partner(const Sample& sample) const {
    if (!sample.is_of_pair()) return nullptr;
    return pair_texts_.value(
        pair_key(sample, sample.origin == Origin::Chosen ? Origin::Rejected : Origin::Chosen));
}

const Sample* SampleTable::other_pass(const Sample& sample) const {
    const QString ending = "-2";
    return passes_.value(sample.pass == 0 ? sample.id + ending
                                          : sample.id.left(sample.id.size() - ending.size()));
}

void SampleTable::sort(int column, Qt::SortOrder order) {
    sort_column_ = column;
    sort_order_ = order;
    emit headerDataChanged(Qt::Horizontal, 0, kColumns - 1);
    arrange();
}

void SampleTable::arrange() {
    stale_ = arranging_;
    if (arranging_) return;
    arranging_ = true;
    in_background(
        this,
        [chunks = chunks_, filter = filter_, column = sort_column_, order = sort_order_,
         data_column = data_column_] {
            Rows rows;
            for (const auto& chunk : chunks) {
                for (const Sample& sample : *chunk) {
                    if (filter.accepts(sample)) rows.push_back(&sample);
                }
            }
            std::ranges::stable_sort(rows, [&](const Sample* a, const Sample* b) {
                return sorts_before(*a, *b, column, data_column, order == Qt::AscendingOrder);
            });
            return rows;
        },
        [this, generation = generation_](Rows rows) {
            if (generation == generation_) show_rows(std::move(rows));
            arranging_ = false;
            if (stale_) arrange();
        });
}

void SampleTable::show_rows(Rows rows) {
    if (shown_generation_ != generation_) {
        beginResetModel();
        shown_generation_ = generation_;
        rows_ = std::move(rows);
        endResetModel();
    } else {
        // Growing and then reordering, unlike a reset, keeps the selection on its sample.
        if (rows.size() > rows_.size()) {
            beginInsertRows({}, rowCount(), static_cast<int>(rows.size()) - 1);
            rows_.resize(rows.size(), rows.back());
            endInsertRows();
        }
        emit layoutAboutToBeChanged({}, VerticalSortHint);
        for (const QModelIndex& old : persistentIndexList()) {
            const auto row = std::ranges::find(rows, rows_[old.row()]) - rows.begin();
            changePersistentIndex(old, index(static_cast<int>(row), old.column()));
        }
        rows_ = std::move(rows);
        emit layoutChanged({}, VerticalSortHint);
    }
    emit arranged();
}

StepExtremes SampleTable::extremes(int step) const {
    const auto found = extremes_.find(step);
    return found != extremes_.end() ? found->second : StepExtremes{};
}

int SampleTable::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(rows_.size());
}

int SampleTable::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : kColumns;
}

QVariant SampleTable::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    if (role == Qt::TextAlignmentRole) return sample_alignment(index.column());
    return role == Qt::DisplayRole ? sample_cell(at(index.row()), index.column(), data_column_) : QVariant();
}

QVariant SampleTable::headerData(int section, Qt::Orientation orientation, int role) const {
    constexpr std::array titles = {"Step", "Split", "Pass",   "Text",     "",       "Margin", "Reward",
                                   "Loss", "KL",    "Prompt", "Response", "Finish", "Rank"};
    if (orientation != Qt::Horizontal || section < 0 || section >= kColumns) return {};
    if (role == Qt::TextAlignmentRole) return sample_alignment(section);
    if (role != Qt::DisplayRole) return {};
    const QString arrow = sort_order_ == Qt::AscendingOrder ? " ↑" : " ↓";
    return (section == Data ? data_column_ : titles.at(section)) +
           (section == sort_column_ ? arrow : QString());
}

}  // namespace reins::app
