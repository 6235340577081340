#include "app/home/run_filter.h"

#include <QRegularExpression>
#include <algorithm>
#include <optional>

#include "app/widgets/formatting.h"

namespace reins::app {
namespace {

QString searched_text(const ListedRun& run) {
    return (QStringList{run.title, run.folder.section('/', -1), run.notes, run.sweep, run.model(),
                        qt(to_string(run.status.state)), run.host.name} +
            run.tags)
        .join('\n');
}

QStringList exact_number(std::optional<double> value) {
    return value ? QStringList{QString::number(*value, 'g', 17)} : QStringList();
}

// Empty if the run has no such key.
std::optional<QStringList> filtered_values(const ListedRun& run, const QString& key) {
    if (key == "tag") return run.tags;
    if (key == "name") return QStringList{run.name()};
    if (key == "model") return QStringList{run.model()};
    if (key == "sweep") return QStringList{run.sweep};
    if (key == "host") return QStringList{run.host.name};
    if (key == "state") return QStringList{qt(to_string(run.status.state))};
    if (key == "step") return exact_number(run.status.step);
    if (key == "reward") return exact_number(run.status.reward);
    if (key == "kl") return exact_number(run.status.kl);
    if (key == "eval")
        return run.eval.contains(run.eval_metric) ? exact_number(run.eval[run.eval_metric]) : QStringList();
    if (run.settings.contains(key)) return QStringList{run.settings[key]};
    // The shortest key wins, so "lr" is optimizer.lr and not algorithm.critic.lr.
    const QString ending = '.' + key;
    QString best;
    for (auto it = run.settings.keyBegin(); it != run.settings.keyEnd(); ++it) {
        if (it->endsWith(ending) &&
            (best.isEmpty() || it->size() < best.size() || (it->size() == best.size() && *it < best)))
            best = *it;
    }
    return best.isEmpty() ? std::nullopt : std::optional(QStringList{run.settings[best]});
}

// `comparison` is =, <, <=, > or >=.
bool compares_as(const QString& actual, const QString& comparison, const QString& expected) {
    bool is_number = false;
    bool expects_number = false;
    const double left = actual.toDouble(&is_number);
    const double right = expected.toDouble(&expects_number);
    if (is_number && expects_number) {
        return (comparison.contains('=') && left == right) || (comparison.contains('<') && left < right) ||
               (comparison.contains('>') && left > right);
    }
    // A model or a file can be named without its owner or folder.
    return comparison == "=" && (actual.compare(expected, Qt::CaseInsensitive) == 0 ||
                                 actual.endsWith('/' + expected, Qt::CaseInsensitive));
}

}  // namespace

RunFilter::RunFilter(const QString& text) {
    static const QRegularExpression spaced(" ?(<=|>=|!=|[=<>]) ?");
    static const QRegularExpression comparison(R"(^([\w.\[\]]+)(<=|>=|!=|[=<>:])(.*)$)");
    for (const QString& word : text.simplified().replace(spaced, "\\1").split(' ', Qt::SkipEmptyParts)) {
        const QRegularExpressionMatch parts = comparison.match(word);
        if (parts.hasMatch() && parts.captured(3).isEmpty()) continue;  // still being typed
        terms_.push_back(
            {word, parts.captured(1).toLower(), parts.captured(2).replace(':', '='), parts.captured(3)});
    }
}

bool RunFilter::matches(const ListedRun& run) const {
    return std::ranges::all_of(terms_, [&](const Term& term) {
        const std::optional<QStringList> values =
            term.key.isEmpty() ? std::nullopt : filtered_values(run, term.key);
        if (!values) return searched_text(run).contains(term.text, Qt::CaseInsensitive);
        const bool negated = term.comparison == "!=";
        return negated != std::ranges::any_of(*values, [&](const QString& value) {
                   return compares_as(value, negated ? QString("=") : term.comparison, term.value);
               });
    });
}

bool RunFilter::matches(const QString& text) const {
    return std::ranges::all_of(
        terms_, [&](const Term& term) { return text.contains(term.text, Qt::CaseInsensitive); });
}

}  // namespace reins::app
