#include "app/window/run_list.h"

#include <algorithm>
#include <stdexcept>

#include "app/backend/backend_call.h"
#include "app/backend/background.h"
#include "app/compare/group_comparison.h"
#include "app/widgets/cell_text.h"
#include "app/widgets/formatting.h"
#include "base/problem.h"
#include "schema/replies/run_poll_reply.h"

namespace reins::app {
namespace {

QString run_tool_tip(const ListedRun& run) {
    QStringList lines{run.name(), (run.host.is_local() ? QString() : run.host.name + ':') + run.folder,
                      format_run_progress(run.status), run.notes.left(1000)};
    if (run.status.diagnosis) lines << abbreviated(qt(run.status.diagnosis->text));
    lines.removeAll(QString());
    return cell_tooltip(lines.join('\n'));
}

struct HostRuns {
    std::vector<ListedRun> runs;
    QHash<QString, ListedRun> settled;  // by stamp
};

HostRuns parse_run_list(const Host& host, const BackendReply& reply) {
    std::optional<std::vector<RunSummary>> summaries = reply.read<std::vector<RunSummary>>();
    if (!summaries) throw std::runtime_error(reply.why_unreadable().toStdString());
    HostRuns parsed;
    for (RunSummary& run : *summaries) parsed.runs.push_back(to_listed_run(host, std::move(run)));
    return parsed;
}

HostRuns parse_run_poll(const Host& host, const BackendReply& reply, const QHash<QString, ListedRun>& known) {
    std::optional<std::vector<PolledRun>> polled = reply.read<std::vector<PolledRun>>();
    if (!polled) throw std::runtime_error(reply.why_unreadable().toStdString());
    HostRuns parsed;
    for (PolledRun& run : *polled) {
        const QString stamp = qt(run.stamp);
        parsed.runs.push_back(run.summary ? to_listed_run(host, std::move(*run.summary))
                                          : known.value(stamp));
        parsed.runs.back().host = host;
        if (!stamp.isEmpty()) parsed.settled.insert(stamp, parsed.runs.back());
    }
    return parsed;
}

}  // namespace

RunList::RunList(QObject* parent) : QAbstractListModel(parent) {
    timer_.setSingleShot(true);
    timer_.setInterval(2000);
    connect(&timer_, &QTimer::timeout, this, &RunList::refresh);
    refresh();
}

void RunList::refresh() {
    in_background(
        this, [local = local_] { return local->poll(); },
        [this, poll = ++polls_](std::vector<ListedRun> runs) {
            if (poll == polls_ || !is_loaded()) show_host({}, std::move(runs));
            timer_.start();
        },
        [this](const QString&) {
            if (!is_loaded()) show_host({}, {});
            timer_.start();
        });
}

void RunList::refresh_host(const Host& host) {
    if (host.is_local()) return refresh();
    refresh_host(host, this, [](const LinkState&) {});  // HostList's polling reports a failure
}

void RunList::refresh_host(const Host& host, QObject* context,
                           const std::function<void(const LinkState&)>& done) {
    const bool polls = !older_hosts_.contains(host.name);
    const QHash<QString, ListedRun> known = settled_[host.name];
    new BackendCall(
        host, context, polls ? QStringList("poll") + known.keys() : QStringList{"list", "--json"},
        [this, host, context, done, polls, known](const BackendReply& reply) {
            if (polls && reply.status == kInvalidInputStatus) {
                older_hosts_.insert(host.name);
                return refresh_host(host, context, done);
            }
            if (reply.status != 0) return done(link_after_failure(reply.status, reply.errors));
            in_background(
                context,
                [host, reply, polls, known] {
                    return polls ? parse_run_poll(host, reply, known) : parse_run_list(host, reply);
                },
                [this, host, done](HostRuns parsed) {
                    settled_[host.name] = std::move(parsed.settled);
                    show_host(host, std::move(parsed.runs));
                    done({LinkState::Kind::Up, {}});
                },
                [done](const QString& message) {
                    done({LinkState::Kind::Down, "The host's run list cannot be read. " + message});
                });
        });
}

void RunList::show_host(const Host& host, std::vector<ListedRun> runs) {
    const std::vector<ListedRun> checked_before = checked();
    by_host_[host.name] = std::move(runs);
    std::erase_if(checked_, [this](const RunAddress& address) { return known(address) == nullptr; });
    rebuild_rows();
    if (!std::ranges::equal(checked(), checked_before, {}, &ListedRun::name, &ListedRun::name))
        emit checked_changed();
    emit updated();
}

void RunList::follow(const RunAddress& address, const std::optional<Status>& status) {
    followed_ = status ? std::optional(ListedRun{address.folder, *status, address.host}) : std::nullopt;
    if (const QModelIndex row = find(address); status && row.isValid()) {
        rows_[row.row()].status = *status;
        emit dataChanged(row, row);
    }
}

void RunList::set_filter(const QString& text) {
    filter_ = RunFilter(text);
    rebuild_rows();
}

void RunList::rebuild_rows() {
    std::vector<ListedRun> rows;
    for (auto& [host, runs] : by_host_) {
        for (ListedRun& run : runs) {
            if (followed_ && run.address() == followed_->address()) run.status = followed_->status;
            if (run.is_run && filter_.matches(run)) rows.push_back(run);
        }
    }
    sort_newest_first(rows);
    if (!std::ranges::equal(rows, rows_, {}, &ListedRun::address, &ListedRun::address)) {
        beginResetModel();
        rows_ = std::move(rows);
        endResetModel();
    } else if (!rows.empty()) {
        rows_ = std::move(rows);
        emit dataChanged(index(0), index(rowCount() - 1));
    }
}

QModelIndex RunList::find(const RunAddress& address) const {
    const auto found = std::ranges::find(rows_, address, &ListedRun::address);
    return found != rows_.end() ? index(static_cast<int>(found - rows_.begin())) : QModelIndex();
}

const ListedRun* RunList::known(const RunAddress& address) const {
    const auto host = by_host_.find(address.host.name);
    if (host == by_host_.end()) return nullptr;
    const auto found = std::ranges::find(host->second, address.folder, &ListedRun::folder);
    return found != host->second.end() ? &*found : nullptr;
}

const ListedRun* RunList::parent_of(const ListedRun& run) const {
    const ListedRun* parent = run.parent ? known({run.host, qt(run.parent->run)}) : nullptr;
    // A newer run has taken the folder name of a parent that was trashed.
    return parent != nullptr && parent->is_run && parent->created <= run.created ? parent : nullptr;
}

std::vector<RunAddress> RunList::runs_of_sweep(const QString& sweep) const {
    std::vector<ListedRun> runs = known_runs();
    std::erase_if(runs, [&](const ListedRun& run) { return run.sweep != sweep; });
    sort_newest_first(runs);
    runs.resize(std::min(runs.size(), kMaxComparedRuns));
    std::vector<RunAddress> addresses(runs.size());
    std::ranges::transform(runs, addresses.begin(), &ListedRun::address);
    return addresses;
}

int RunList::known_count() const {
    size_t count = 0;
    for (const auto& [host, runs] : by_host_) count += runs.size();
    return static_cast<int>(count);
}

std::vector<ListedRun> RunList::known_runs() const {
    std::vector<ListedRun> all;
    for (const auto& [host, runs] : by_host_) all.insert(all.end(), runs.begin(), runs.end());
    return all;
}

std::vector<ListedRun> RunList::checked() const {
    std::vector<ListedRun> runs;
    runs.reserve(checked_.size());
    for (const RunAddress& address : checked_) runs.push_back(*known(address));
    return runs;
}

void RunList::set_checked(const RunAddress& address, bool checked) {
    if (known(address) == nullptr || (std::ranges::count(checked_, address) > 0) == checked) return;
    if (std::erase(checked_, address) == 0) checked_.push_back(address);
    if (const QModelIndex row = find(address); row.isValid())
        emit dataChanged(row, row, {Qt::CheckStateRole});
    emit checked_changed();
}

void RunList::check_only(std::vector<RunAddress> addresses) {
    std::erase_if(addresses, [this](const RunAddress& address) { return known(address) == nullptr; });
    if (addresses == checked_) return;
    checked_ = std::move(addresses);
    if (!rows_.empty()) emit dataChanged(index(0), index(rowCount() - 1), {Qt::CheckStateRole});
    emit checked_changed();
}

int RunList::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(rows_.size());
}

QVariant RunList::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const ListedRun& run = at(index.row());
    switch (role) {
        case Qt::DisplayRole:
            return run.name();
        case Qt::CheckStateRole:
            return std::ranges::count(checked_, run.address()) > 0 ? Qt::Checked : Qt::Unchecked;
        case Qt::AccessibleDescriptionRole:
            return qt(to_string(run.status.state)) + ", " + format_run_progress(run.status);
        case Qt::ToolTipRole:
            return run_tool_tip(run);
        default:
            return {};
    }
}

bool RunList::setData(const QModelIndex& index, const QVariant& value, int role) {
    if (!index.isValid() || role != Qt::CheckStateRole) return false;
    set_checked(at(index.row()).address(), value.toInt() == Qt::Checked);
    return true;
}

Qt::ItemFlags RunList::flags(const QModelIndex& index) const {
    return QAbstractListModel::flags(index) | (index.isValid() ? Qt::ItemIsUserCheckable : Qt::NoItemFlags);
}

}  // namespace reins::app
