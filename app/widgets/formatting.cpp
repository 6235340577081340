#include "app/widgets/formatting.h"

#include <QLocale>
#include <QStringList>
#include <cmath>

#include "base/counting.h"
#include "schema/config/config.h"
#include "schema/records/status.h"

namespace reins::app {
namespace {

QString with_minus(QString text) {
    return text.startsWith('-') ? text.replace(0, 1, u'−') : text;
}

QString format_per_rank(int64_t samples, int ranks) {
    return (samples % ranks == 0 ? "" : "up to ") + QString::number(ceil_div(samples, ranks));
}

// `noun` names the unit. A step has `per_step` of them, and an update has `mini`.
QString describe_sharding(const Config& config, const QString& noun, int64_t per_step, int64_t mini) {
    const std::optional<int> ranks = config.devices.ranks;
    if (!ranks) return "These are split evenly across the ranks.";
    QString line =
        QString("%1 %2 of a step's %3s, and %4 of an update's")
            .arg(*ranks == 1 ? "The single rank takes" : QString("Each of %1 ranks takes").arg(*ranks),
                 format_per_rank(per_step, *ranks), noun, format_per_rank(mini, *ranks));
    if (config.batch.micro) {
        const int64_t micro_batches = ceil_div(ceil_div(mini, *ranks), *config.batch.micro);
        line += micro_batches == 1 ? ", in one micro-batch"
                                   : QString(", accumulated over %1 micro-batches").arg(micro_batches);
    }
    return line + '.';
}

QString describe_offline_batch(const Config& config) {
    const bool pairs = config.algorithm.spec().reads_pairs();
    const QString noun = pairs ? "pair" : "example";
    const int64_t rows = config.batch.prompts;
    const int64_t mini = std::min<int64_t>(config.batch.mini, rows);
    return QStringList{QString("A step takes %1 from the data%2.")
                           .arg(counted(rows, noun),
                                pairs ? ": " + counted(2 * rows, "text") + ", half of them chosen" : ""),
                       QString("It trains on them once, %1 at a time: %2 a step.")
                           .arg(counted(mini, noun), counted(ceil_div(rows, mini), "update")),
                       describe_sharding(config, noun, rows, mini),
                       QString("The run takes %1 in %2.")
                           .arg(counted(rows * config.steps, noun), counted(config.steps, "step"))}
        .join('\n');
}

}  // namespace

QString format_number(std::optional<double> value) {
    if (!value) return "–";
    if (std::isnan(*value)) return "NaN";
    if (std::isinf(*value)) return *value > 0 ? "∞" : "−∞";
    const double size = std::abs(*value);
    if (size == 0) return "0";
    if (size >= 100 && size < 1e7) return with_minus(QLocale(QLocale::English).toString(*value, 'f', 0));
    return with_minus(QString::number(*value, 'g', 3));
}

QString format_fixed_number(std::optional<double> value) {
    const bool plain = value && std::abs(*value) < 1e5;
    return plain ? with_minus(QString::number(*value, 'f', 2)) : format_number(value);
}

QString counted(int64_t count, const QString& noun) {
    return QLocale(QLocale::English).toString(qlonglong{count}) + ' ' + noun + (count == 1 ? "" : "s");
}

QString format_size(int64_t bytes) {
    return qt(format_bytes(bytes));
}

QString percent(int64_t part, int64_t total) {
    const double percentage =
        100.0 * static_cast<double>(part) / static_cast<double>(std::max<int64_t>(total, 1));
    if (part > 0 && percentage < 0.1) return "under 0.1%";
    if (part < total && percentage > 99) return "over 99%";
    return QString::number(percentage, 'f', part > 0 && percentage < 1 ? 1 : 0) + '%';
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
            // A bidirectional override would reverse the rest of the line.
            line += QString("\\u%1").arg(static_cast<int>(c.unicode()), 4, 16, QChar('0'));
        } else {
            line += c;
        }
    }
    return line;
}

QString format_pass(int pass) {
    return pass == 0 ? "first" : "second";
}

QString abbreviated(const QString& text) {
    constexpr int max_chars = 300;
    QStringList lines = text.trimmed().split('\n', Qt::SkipEmptyParts);
    if (lines.size() > 2) {
        lines.removeIf(
            [](const QString& line) { return line.front().isSpace() || line.startsWith("Traceback (most"); });
        if (lines.size() > 3) lines.remove(1, lines.size() - 3);
        if (lines.isEmpty()) return text.trimmed().left(max_chars);
    }
    for (QString& line : lines) {
        if (line.size() > max_chars) line = line.left(max_chars) + "…";
    }
    return lines.join('\n');
}

QString format_run_progress(const Status& status) {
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

QString format_run_outcome(const Status& status) {
    if (status.reward) return "reward " + format_number(status.reward);
    return status.loss ? "loss " + format_number(status.loss) : QString();
}

QString format_seconds(double seconds) {
    if (seconds >= 90) return qt(format_duration(seconds));
    return seconds > 0 && seconds < 0.9995 ? QString::number(std::round(seconds * 1000)) + " ms"
                                           : format_number(seconds) + " s";
}

QString describe_batch_sizes(const Config& config) {
    if (config.algorithm.spec().is_offline()) return describe_offline_batch(config);
    const BatchConfig& batch = config.batch;
    const GenerationConfig& generation = config.generation;
    const int64_t per_pass = int64_t{batch.prompts} * batch.samples_per_prompt;
    const int64_t drawn = per_pass * generation.passes();
    const int64_t samples = generation.trains(0) && generation.trains(1) ? drawn : per_pass;
    const int64_t mini = std::min<int64_t>(batch.mini, samples);
    QStringList lines{QString("A step draws %1: %2 × %3 each%4.")
                          .arg(counted(drawn, "sample"), counted(batch.prompts, "prompt"))
                          .arg(batch.samples_per_prompt)
                          .arg(generation.second_pass ? " × 2 passes" : ""),
                      QString("It trains on %1 for %2, %3 at a time: %4 a step.")
                          .arg(samples == drawn ? "them" : QString("%1 of them").arg(samples),
                               counted(batch.epochs, "epoch"), counted(mini, "sample"),
                               counted(ceil_div(samples, mini) * batch.epochs, "update"))};
    if (config.algorithm.spec().compares_groups)
        lines.front() +=
            QString(" A prompt's %1 samples are compared with each other.").arg(batch.samples_per_prompt);
    const int rounds = config.algorithm.resample;
    if (rounds > 0)
        lines.front() += QString(" Groups with equal rewards are replaced, in up to %1.")
                             .arg(counted(rounds, "more round"));
    lines << describe_sharding(config, "sample", samples, mini)
          << QString("The run draws %1%2 in %3.")
                 .arg(rounds > 0 ? "at least " : "", counted(drawn * config.steps, "sample"),
                      counted(config.steps, "step"));
    return lines.join('\n');
}

}  // namespace reins::app
