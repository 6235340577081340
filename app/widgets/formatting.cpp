#include "app/widgets/formatting.h"

#include <QLocale>
#include <QStringList>
#include <cmath>

#include "schema/config/config.h"
#include "schema/records/status.h"

namespace reins::app {
namespace {

QString with_minus(QString text) {
    return text.startsWith('-') ? text.replace(0, 1, u'−') : text;
}

int64_t rounded_up(int64_t total, int64_t parts) {
    return (total + parts - 1) / parts;
}

QString share_of(int64_t samples, int ranks) {
    return (samples % ranks == 0 ? "" : "up to ") + QString::number(rounded_up(samples, ranks));
}

// `noun` is what a step has `each_step` of, and an update `mini`.
QString sharing_in_words(const Config& config, const QString& noun, int64_t each_step, int64_t mini) {
    const std::optional<int> ranks = config.devices.ranks;
    if (!ranks) return "The ranks share these out evenly.";
    QString line =
        QString("%1 %2 of a step's %3s, and %4 of an update's")
            .arg(*ranks == 1 ? "The one rank takes" : QString("Each of %1 ranks takes").arg(*ranks),
                 share_of(each_step, *ranks), noun, share_of(mini, *ranks));
    if (config.batch.micro) {
        const int64_t passes = rounded_up(rounded_up(mini, *ranks), *config.batch.micro);
        line += passes == 1 ? ", in one pass" : QString(", accumulated over %1 passes").arg(passes);
    }
    return line + '.';
}

QString offline_batch_in_words(const Config& config) {
    const bool pairs = config.algorithm.learns_from_pairs();
    const QString noun = pairs ? "pair" : "example";
    const int64_t rows = config.batch.prompts;
    const int64_t mini = std::min<int64_t>(config.batch.mini, rows);
    return QStringList{QString("A step takes %1 from the data%2.")
                           .arg(counted(rows, noun),
                                pairs ? ": " + counted(2 * rows, "text") + ", half of them chosen" : ""),
                       QString("It trains on them once, %1 at a time: %2 a step.")
                           .arg(counted(mini, noun), counted(rounded_up(rows, mini), "update")),
                       sharing_in_words(config, noun, rows, mini),
                       QString("The run takes %1 in %2.")
                           .arg(counted(rows * config.steps, noun), counted(config.steps, "step"))}
        .join('\n');
}

}  // namespace

QString figure(std::optional<double> value) {
    if (!value) return "–";
    if (std::isnan(*value)) return "NaN";
    if (std::isinf(*value)) return *value > 0 ? "∞" : "−∞";
    const double size = std::abs(*value);
    if (size == 0) return "0";
    if (size >= 100 && size < 1e7) return with_minus(QLocale(QLocale::English).toString(*value, 'f', 0));
    return with_minus(QString::number(*value, 'g', 3));
}

QString column_figure(std::optional<double> value) {
    const bool plain = value && std::abs(*value) < 1e5;
    return plain ? with_minus(QString::number(*value, 'f', 2)) : figure(value);
}

QString counted(int64_t count, const QString& noun) {
    return QLocale(QLocale::English).toString(qlonglong{count}) + ' ' + noun + (count == 1 ? "" : "s");
}

QString size_in_words(int64_t bytes) {
    return qt(format_bytes(bytes));
}

QString percent(int64_t part, int64_t whole) {
    const double share = 100.0 * static_cast<double>(part) / static_cast<double>(std::max<int64_t>(whole, 1));
    if (part > 0 && share < 0.1) return "under 0.1%";
    if (part < whole && share > 99) return "over 99%";
    return QString::number(share, 'f', part > 0 && share < 1 ? 1 : 0) + '%';
}

QString one_line(const QString& text) {
    QString line;
    for (const QChar c : QStringView(text).left(400)) {
        if (c == '\n' || c == QChar::LineSeparator || c == QChar::ParagraphSeparator) {
            line += u'↵';
        } else if (c == '\t') {
            line += u'⇥';
        } else if (c.category() == QChar::Other_Control) {
            line += QString("\\x%1").arg(static_cast<int>(c.unicode()), 2, 16, QChar('0'));
        } else if ((c >= u'\u202a' && c <= u'\u202e') || (c >= u'\u2066' && c <= u'\u2069')) {
            // It would turn round whatever follows it in the line.
            line += QString("\\u%1").arg(static_cast<int>(c.unicode()), 4, 16, QChar('0'));
        } else {
            line += c;
        }
    }
    return line;
}

QString pass_in_words(int pass) {
    return pass == 0 ? "first" : "second";
}

QString in_brief(const QString& text) {
    constexpr int longest = 300;
    QStringList lines = text.trimmed().split('\n', Qt::SkipEmptyParts);
    if (lines.size() > 2) {
        lines.removeIf(
            [](const QString& line) { return line.front().isSpace() || line.startsWith("Traceback (most"); });
        if (lines.size() > 3) lines.remove(1, lines.size() - 3);
        if (lines.isEmpty()) return text.trimmed().left(longest);
    }
    for (QString& line : lines) {
        if (line.size() > longest) line = line.left(longest) + "…";
    }
    return lines.join('\n');
}

QString progress_in_words(const Status& status) {
    if (status.download) {
        return QString("downloading %1 · %2 of %3")
            .arg(qt(status.download->file), qt(format_bytes(status.download->done_bytes)),
                 qt(format_bytes(status.download->total_bytes)));
    }
    QStringList parts{QString("step %1 of %2").arg(status.step).arg(status.steps)};
    if (!status.pending.empty()) {
        parts << qt(status.pending) + " at the end of this step";
    } else if (status.state == RunState::Starting) {
        parts << "loading the models";
    } else if (status.state == RunState::Running && status.seconds_left) {
        parts << qt(format_duration(*status.seconds_left)) + " left";
    } else if (status.state != RunState::Running && status.checkpoint_step) {
        parts << QString("saved at step %1").arg(*status.checkpoint_step);
    }
    return parts.join(" · ");
}

QString outcome_in_words(const Status& status) {
    if (status.reward) return "reward " + figure(status.reward);
    return status.loss ? "loss " + figure(status.loss) : QString();
}

QString seconds_in_words(double seconds) {
    if (seconds >= 90) return qt(format_duration(seconds));
    return seconds > 0 && seconds < 0.9995 ? QString::number(std::round(seconds * 1000)) + " ms"
                                           : figure(seconds) + " s";
}

QString batch_in_words(const Config& config) {
    if (is_offline(config.algorithm.name)) return offline_batch_in_words(config);
    const BatchConfig& batch = config.batch;
    const GenerationConfig& generation = config.generation;
    const int64_t each_pass = int64_t{batch.prompts} * batch.samples_per_prompt;
    const int64_t drawn = each_pass * generation.passes();
    const int64_t samples = generation.trains(0) && generation.trains(1) ? drawn : each_pass;
    const int64_t mini = std::min<int64_t>(batch.mini, samples);
    QStringList lines{QString("A step draws %1: %2 × %3 each%4.")
                          .arg(counted(drawn, "sample"), counted(batch.prompts, "prompt"))
                          .arg(batch.samples_per_prompt)
                          .arg(generation.second_pass ? " × 2 passes" : ""),
                      QString("It trains on %1 for %2, %3 at a time: %4 a step.")
                          .arg(samples == drawn ? "them" : QString("%1 of them").arg(samples),
                               counted(batch.epochs, "epoch"), counted(mini, "sample"),
                               counted(rounded_up(samples, mini) * batch.epochs, "update"))};
    if (config.algorithm.name == "grpo" || config.algorithm.name == "rloo")
        lines.front() +=
            QString(" A prompt's %1 are compared with each other.").arg(batch.samples_per_prompt);
    const int rounds = config.algorithm.resample;
    if (rounds > 0)
        lines.front() +=
            QString(" Groups with no spread are replaced, in up to %1.").arg(counted(rounds, "more round"));
    lines << sharing_in_words(config, "sample", samples, mini)
          << QString("The run draws %1%2 in %3.")
                 .arg(rounds > 0 ? "at least " : "", counted(drawn * config.steps, "sample"),
                      counted(config.steps, "step"));
    return lines.join('\n');
}

}  // namespace reins::app
