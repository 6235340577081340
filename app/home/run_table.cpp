#include "app/home/run_table.h"

#include <QCollator>
#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>

#include "app/home/run_filter.h"
#include "app/widgets/formatting.h"

namespace reins::app {
namespace {

// A longer queue is folded into one row, so that it does not push the runs out of view.
constexpr size_t kUnfoldedQueue = 3;

// Empty if the run can be read. A run without a start time has lost its status.json.
QString why_unreadable(const ListedRun& run) {
    const Status& status = run.status;
    if (!run.error.isEmpty() || !status.diagnosis || status.started > 0 || status.steps > 0) return run.error;
    return qt(status.diagnosis->text);
}

const RunColumn* column_with_key(const RunTable& table, const QString& key) {
    const auto found = std::ranges::find(table.all_columns, key, &RunColumn::key);
    return found != table.all_columns.end() ? &*found : nullptr;
}

// Numbers come before text. Empty cells and NaN come last in both directions.
template <typename Item, typename CellOf>
void sort_by_cells(std::vector<Item>& items, bool descending, const CellOf& cell_of) {
    std::vector<std::pair<RunCell, Item>> keyed;
    keyed.reserve(items.size());
    for (const Item& item : items) keyed.emplace_back(cell_of(item), item);
    const auto tier = [](const RunCell& cell) {
        return cell.number ? (std::isnan(*cell.number) ? 2 : 0) : (cell.text.isEmpty() ? 3 : 1);
    };
    QCollator collator{QLocale(QLocale::English)};
    collator.setNumericMode(true);
    std::ranges::stable_sort(keyed, [&](const auto& first, const auto& second) {
        if (tier(first.first) != tier(second.first)) return tier(first.first) < tier(second.first);
        const RunCell& low = (descending ? second : first).first;
        const RunCell& high = (descending ? first : second).first;
        return low.number ? *low.number < *high.number : collator.compare(low.text, high.text) < 0;
    });
    for (size_t i = 0; i < items.size(); ++i) items[i] = std::move(keyed[i].second);
}

// The index of the best score. Empty unless at least two can be compared, and they differ.
std::optional<size_t> best_index(const std::vector<std::optional<double>>& scores, double sign) {
    std::optional<size_t> best;
    bool differ = false;
    for (size_t i = 0; i < scores.size(); ++i) {
        if (!scores[i] || !std::isfinite(*scores[i])) continue;
        differ = differ || (best && *scores[i] != *scores[*best]);
        if (!best || sign * *scores[i] > sign * *scores[*best]) best = i;
    }
    return differ ? best : std::nullopt;
}

RunToOverlay overlay_source(const ListedRun& run) {
    return {run.host, run.folder, run.name()};
}

class TableBuilder {
public:
    TableBuilder(RunTable& table, const RunTableQuery& query) : table_(table), query_(query) {}

    void add_queue(const std::vector<QueuedRun>& queue) {
        std::vector<QueuedRun> waiting;
        for (const QueuedRun& entry : queue)
            entry.failed ? add_queued(entry, false) : waiting.push_back(entry);
        const bool folds = waiting.size() > kUnfoldedQueue;
        if (folds) {
            RunRow& row =
                add_message(RunRow::Kind::QueueGroup, "queue", QString("Queued (%1)").arg(waiting.size()),
                            "Next: " + waiting.front().name, "queued");
            row.queued = waiting;
            row.is_expanded = query_.expanded.contains(row.id);
            if (!row.is_expanded) return;
        }
        for (const QueuedRun& entry : waiting) add_queued(entry, folds);
    }

    void add_runs(RunPointers runs) {
        const RunColumn* sorted = column_with_key(table_, query_.sort_by);
        if (sorted != nullptr)
            sort_by_cells(runs, query_.descending,
                          [&](const ListedRun* run) { return run_cell(*sorted, *run); });
        ranked_ = column_with_key(table_, common_eval_metric(runs));
        for (const size_t best : best_of(
                 runs, [&](const ListedRun* run) { return run_cell(*ranked_, *run); },
                 [](const ListedRun* run) { return run->eval_setup; }))
            best_runs_.insert(runs[best]);
        if (const RunColumn* grouped = column_with_key(table_, query_.group_by))
            return add_groups(runs, *grouped, sorted);
        for (const ListedRun* run : runs) add_run(*run, false);
    }

    void add_unreadable(const ListedRun& run) {
        RunRow& row =
            add_message(RunRow::Kind::Unreadable, run.host.name + ':' + run.folder, run.name(),
                        on_host(run.host) + why_unreadable(run), run.is_run ? "damaged" : "unreadable");
        row.address = run.address();
    }

private:
    struct Group {
        QString value;
        RunPointers runs;
    };

    static QString on_host(const Host& host) { return host.is_local() ? QString() : host.name + " · "; }

    // The best item of each eval setup.
    template <typename Item, typename CellOf, typename SetupOf>
    std::set<size_t> best_of(const std::vector<Item>& items, const CellOf& cell_of,
                             const SetupOf& setup_of) const {
        if (ranked_ == nullptr) return {};
        std::map<QString, std::vector<size_t>> by_setup;
        for (size_t i = 0; i < items.size(); ++i) by_setup[setup_of(items[i])].push_back(i);
        const double sign = ranking_sign(ranked_->key.toStdString());
        std::set<size_t> best;
        for (const auto& [setup, members] : by_setup) {
            std::vector<std::optional<double>> scores;
            scores.reserve(members.size());
            for (const size_t member : members) scores.push_back(cell_of(items[member]).number);
            if (const std::optional<size_t> index = best_index(scores, sign)) best.insert(members[*index]);
        }
        return best;
    }

    // A group that mixes eval setups is comparable only with groups of the same mix.
    static QString setup_of_group(const Group& group) {
        QStringList setups;
        for (const ListedRun* run : group.runs) {
            if (!run->eval.isEmpty()) setups << run->eval_setup;
        }
        setups.removeDuplicates();
        setups.sort();
        return setups.join(' ');
    }

    RunCell star(const QString& among) const {
        const bool lowest = ranking_sign(ranked_->key.toStdString()) < 0;
        return {"★", std::nullopt,
                QString("%1: the %2 of the %3 with these rewards and eval data")
                    .arg(ranked_->title, lowest ? "lowest" : "highest", among)};
    }

    RunRow& add_message(RunRow::Kind kind, const QString& id, const QString& name, const QString& message,
                        const QString& state) {
        RunRow row{.kind = kind, .id = id, .message = message};
        for (const RunColumn& column : table_.columns) {
            row.cells.push_back(
                column.kind == RunColumn::Kind::Name    ? RunCell{one_line(name), std::nullopt, name}
                : column.kind == RunColumn::Kind::State ? RunCell{state, std::nullopt, message}
                                                        : RunCell());
        }
        return table_.rows.emplace_back(std::move(row));
    }

    void add_queued(const QueuedRun& entry, bool is_member) {
        const QString reason = entry.failed             ? entry.reason
                               : entry.reason.isEmpty() ? "Waiting"
                                                        : "Waiting for " + entry.reason;
        RunRow& row =
            add_message(RunRow::Kind::Queued, "queued " + entry.host.name + ':' + entry.name, entry.name,
                        on_host(entry.host) + reason, entry.failed ? "not started" : "queued");
        row.queued = {entry};
        row.is_member = is_member;
        if (entry.failed) row.state = RunState::Failed;
    }

    void add_run(const ListedRun& run, bool is_member) {
        RunRow row{.id = run.host.name + ':' + run.folder,
                   .state = run.status.state,
                   .group = {run.name(), {overlay_source(run)}},
                   .address = run.address(),
                   .is_member = is_member};
        row.cells.reserve(table_.columns.size());
        for (const RunColumn& column : table_.columns) row.cells.push_back(run_cell(column, run));
        if (best_runs_.contains(&run)) row.cells.front() = star("runs");
        table_.rows.push_back(std::move(row));
    }

    // A downloaded run and its original are one seed, so only the one that got further counts.
    static void add_once(RunPointers& members, const ListedRun* run) {
        const auto original = std::ranges::find_if(members, [&](const ListedRun* other) {
            return other->host != run->host && run->created > 0 && other->created == run->created;
        });
        if (original == members.end()) return members.push_back(run);
        if (run->status.step > (*original)->status.step) *original = run;
    }

    void add_groups(const RunPointers& runs, const RunColumn& grouped, const RunColumn* sorted) {
        std::vector<Group> groups;
        std::map<QString, size_t> positions;
        for (const ListedRun* run : runs) {
            // The tip is the full value: two files may have the same name.
            const RunCell cell = run_cell(grouped, *run);
            const QString value = cell.tip.isEmpty() ? cell.text : cell.tip;
            const auto [position, is_new] = positions.try_emplace(value, groups.size());
            if (is_new) groups.push_back({value, {}});
            add_once(groups[position->second].runs, run);
        }
        if (sorted != nullptr) {
            sort_by_cells(groups, query_.descending, [&](const Group& group) {
                return group_cell(sorted->kind == RunColumn::Kind::Name ? grouped : *sorted, group.runs);
            });
        }
        const std::set<size_t> best = best_of(
            groups, [&](const Group& group) { return group_cell(*ranked_, group.runs); }, setup_of_group);
        for (size_t i = 0; i < groups.size(); ++i) add_group(groups[i], grouped, best.contains(i));
    }

    void add_group(const Group& group, const RunColumn& grouped, bool is_best) {
        const QString value = run_cell(grouped, *group.runs.front()).text;
        const bool is_setting = grouped.kind == RunColumn::Kind::Setting;
        const QString label = value.isEmpty() ? "no " + grouped.title.toLower()
                              : is_setting    ? grouped.title + '=' + value
                                              : value;
        RunRow row{.kind = RunRow::Kind::Group, .id = grouped.key + '=' + group.value, .group = {label, {}}};
        row.is_expanded = query_.expanded.contains(row.id);
        for (const RunColumn& column : table_.columns) {
            row.cells.push_back(
                column.kind == RunColumn::Kind::Name
                    ? RunCell{label + QString(" (%1)").arg(group.runs.size()), std::nullopt, group.value}
                    : group_cell(column, group.runs));
        }
        if (is_best) row.cells.front() = star("group means");
        for (const RunState state : {RunState::Finished, RunState::Stopped, RunState::Starting,
                                     RunState::Paused, RunState::Running, RunState::Failed}) {
            if (std::ranges::any_of(group.runs,
                                    [&](const ListedRun* run) { return run->status.state == state; }))
                row.state = state;
        }
        for (const ListedRun* run : group.runs) row.group.runs.push_back(overlay_source(*run));
        if (!table_.rows.emplace_back(std::move(row)).is_expanded) return;
        for (const ListedRun* run : group.runs) add_run(*run, true);
    }

    RunTable& table_;
    const RunTableQuery& query_;
    const RunColumn* ranked_ = nullptr;
    std::set<const ListedRun*> best_runs_;
};

}  // namespace

RunTable build_run_table(std::vector<ListedRun> runs, const std::vector<QueuedRun>& queue,
                         const RunTableQuery& query) {
    sort_newest_first(runs);
    const RunFilter filter(query.filter);
    RunTable table;
    RunPointers readable;
    RunPointers unreadable;
    for (const ListedRun& run : runs) {
        table.total += run.is_run ? 1 : 0;
        if (!run.sweep.isEmpty()) table.sweeps << run.sweep;
        table.tags << run.tags;
        if ((!query.sweep.isEmpty() && run.sweep != query.sweep) ||
            (!query.tag.isEmpty() && !run.tags.contains(query.tag)) || !filter.matches(run))
            continue;
        table.matching += run.is_run ? 1 : 0;
        (why_unreadable(run).isEmpty() ? readable : unreadable).push_back(&run);
    }
    for (const QueuedRun& entry : queue) {
        if (!entry.sweep.isEmpty()) table.sweeps.prepend(entry.sweep);
    }
    table.sweeps.removeDuplicates();
    table.tags.removeDuplicates();
    table.tags.sort(Qt::CaseInsensitive);

    // The grouping setting keeps its column, even if a filter leaves it only one value.
    QMap<QString, bool> choices = query.column_choices;
    if (!query.group_by.isEmpty()) choices[query.group_by] = true;
    table.all_columns = run_columns(readable, choices);
    std::ranges::copy_if(table.all_columns, std::back_inserter(table.columns), &RunColumn::is_shown);

    std::vector<QueuedRun> queued;
    std::ranges::copy_if(queue, std::back_inserter(queued), [&](const QueuedRun& entry) {
        return !entry.has_run && query.tag.isEmpty() &&
               (query.sweep.isEmpty() || entry.sweep == query.sweep) &&
               filter.matches(entry.name + "\nqueued\n" + entry.host.name);
    });
    TableBuilder builder(table, query);
    builder.add_queue(queued);
    builder.add_runs(std::move(readable));
    for (const ListedRun* run : unreadable) builder.add_unreadable(*run);
    return table;
}

}  // namespace reins::app
