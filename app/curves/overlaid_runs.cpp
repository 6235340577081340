#include "app/curves/overlaid_runs.h"

#include <QLocale>
#include <algorithm>
#include <utility>

#include "app/backend/background.h"
#include "app/run/run_reader.h"
#include "app/widgets/formatting.h"
#include "base/json/json_limits.h"
#include "schema/config/flat_settings.h"

namespace reins::app {
namespace {

QString flat_setting_text(const Json& value) {
    if (value.is_number_float())
        return QString::number(value.get<double>(), 'g', QLocale::FloatingPointShortest);
    return value.is_string() ? qt(value) : qt(to_line(value)).trimmed();
}

bool is_same_source(const RunToOverlay& one, const RunToOverlay& other) {
    return one.host == other.host && one.folder == other.folder;
}

}  // namespace

FlatSettings flat_settings(const QString& config_text) {
    return flatten_config(json_or_discarded(config_text.toStdString()));
}

FlatSettings flatten_config(const Json& config) {
    FlatSettings flat;
    if (!config.is_object()) return flat;
    visit_flat_settings(config, [&](const std::string& key, const Json& value) {
        flat.emplace_back(qt(key), flat_setting_text(value));
    });
    return flat;
}

OverlaidRun::OverlaidRun(RunToOverlay requested, int free_index)
    : source(std::move(requested)),
      style_index(free_index),
      reader(new RunReader(source.host, source.folder, {Stream::Metrics})) {
    reader->moveToThread(reader_thread());
}

OverlaidRun::~OverlaidRun() {
    reader->deleteLater();
}

void OverlaidRuns::show(const std::vector<RunToOverlay>& requested) {
    bool changed = std::erase_if(runs_, [&](const std::unique_ptr<OverlaidRun>& run) {
                       return std::ranges::none_of(requested, [&](const RunToOverlay& one) {
                           return is_same_source(one, run->source);
                       });
                   }) > 0;
    for (const RunToOverlay& source : requested) {
        const auto known = std::ranges::find_if(runs_, [&](const std::unique_ptr<OverlaidRun>& run) {
            return is_same_source(source, run->source);
        });
        if (known == runs_.end()) {
            add(source);
            changed = true;
        } else if (std::exchange((*known)->source.name, source.name) != source.name) {
            changed = true;
        }
    }
    if (changed) emit restarted();
}

void OverlaidRuns::add(const RunToOverlay& source) {
    int style_index = 0;
    while (std::ranges::any_of(runs_, [&](const auto& run) { return run->style_index == style_index; }))
        ++style_index;
    OverlaidRun* run = runs_.emplace_back(std::make_unique<OverlaidRun>(source, style_index)).get();
    connect(run->reader, &RunReader::rewound, run, [this, run](const QString& config_text) {
        run->history = {};
        run->settings = flat_settings(config_text);
        run->is_loading = true;
        emit restarted();
    });
    connect(run->reader, &RunReader::config_read, run, [this, run](const QString& config_text) {
        const FlatSettings settings = flat_settings(config_text);
        if (std::exchange(run->settings, settings) != settings) emit restarted();
    });
    connect(run->reader, &RunReader::records_read, run,
            [this, run](const std::shared_ptr<RecordBatch>& batch) {
                run->history.add(batch->metrics);
                emit extended();
            });
    connect(run->reader, &RunReader::caught_up, run, [this, run] {
        if (std::exchange(run->is_loading, false)) emit extended();
    });
    const auto set_problem = [this, run](const QString& problem) {
        if (std::exchange(run->problem, problem) != problem) emit extended();
    };
    connect(run->reader, &RunReader::unreadable, run, set_problem);
    connect(run->reader, &RunReader::status_read, run, [set_problem] { set_problem({}); });
    connect(run->reader, &RunReader::link_changed, run,
            [set_problem](const LinkState& link) { set_problem(link.error); });
    QMetaObject::invokeMethod(run->reader, &RunReader::start);
}

}  // namespace reins::app
