#include "app/run_list.h"

#include <algorithm>

#include "app/background.h"
#include "app/wording.h"
#include "contract/run_folder.h"

namespace reins::app {

std::vector<ListedRun> list_runs() {
    std::vector<ListedRun> runs;
    for (const RunFolder& run : known_runs()) {
        runs.push_back({.folder = qt(run.root().string())});
        try {
            runs.back().status = run.read_status();
        } catch (const std::exception& error) {
            runs.back().status = {.state = RunState::Failed, .diagnosis = Diagnosis{.text = error.what()}};
        }
    }
    std::ranges::stable_sort(runs, std::greater(), [](const ListedRun& run) { return run.status.started; });
    return runs;
}

RunList::RunList(QObject* parent) : QAbstractListModel(parent) {
    timer_.setSingleShot(true);
    timer_.setInterval(2000);
    connect(&timer_, &QTimer::timeout, this, &RunList::refresh);
    refresh();
}

void RunList::refresh() {
    in_background(
        this, list_runs,
        [this, poll = ++polls_](std::vector<ListedRun> runs) {
            if (poll == polls_) show_runs(std::move(runs));
            timer_.start();
        },
        [this](const QString&) { timer_.start(); });
}

void RunList::follow(const QString& folder, const std::optional<Status>& status) {
    followed_ = status ? std::optional(ListedRun{folder, *status}) : std::nullopt;
    if (const QModelIndex row = find(folder); status && row.isValid()) {
        runs_[row.row()].status = *status;
        emit dataChanged(row, row);
    }
}

void RunList::show_runs(std::vector<ListedRun> runs) {
    for (ListedRun& run : runs) {
        if (followed_ && run.folder == followed_->folder) run = *followed_;
    }
    if (!std::ranges::equal(runs, runs_, {}, &ListedRun::folder, &ListedRun::folder)) {
        beginResetModel();
        runs_ = std::move(runs);
        endResetModel();
    } else if (!runs.empty()) {
        runs_ = std::move(runs);
        emit dataChanged(index(0), index(rowCount() - 1));
    }
}

QModelIndex RunList::find(const QString& folder) const {
    const auto found = std::ranges::find(runs_, folder, &ListedRun::folder);
    return found != runs_.end() ? index(static_cast<int>(found - runs_.begin())) : QModelIndex();
}

int RunList::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(runs_.size());
}

QVariant RunList::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const auto& [folder, status] = at(index.row());
    switch (role) {
        case Qt::DisplayRole:
            return folder.section('/', -1);
        case Qt::AccessibleDescriptionRole:
            return qt(to_string(status.state)) + ", " + progress_in_words(status);
        case Qt::ToolTipRole:
            return QString("<p>%1</p>")
                .arg((status.diagnosis ? in_brief(qt(status.diagnosis->text)) : folder).toHtmlEscaped());
        default:
            return {};
    }
}

}  // namespace reins::app
