#include "app/run/run_description.h"

#include <QRegularExpression>
#include <QStringList>

#include "app/widgets/formatting.h"
#include "schema/config/config_file.h"

namespace reins::app {
namespace {

// "gsm8k" for hf://datasets/openai/gsm8k#main/train, /data/gsm8k.jsonl and /data/gsm8k/train-*.parquet.
QString short_data_name(const QString& source) {
    static const QRegularExpression generic(R"(^(train|data)?([-_]?\d*)$|[*?])");
    if (source.startsWith("hf://")) return source.section('/', 4, 4).section('#', 0, 0).section('@', 0, 0);
    const QString stem = source.section('/', -1, -1, QString::SectionSkipEmpty).section('.', 0, 0);
    const QString folder = source.section('/', -2, -2, QString::SectionSkipEmpty);
    return stem.contains(generic) && !folder.isEmpty() ? folder : stem;
}

QString describe_data(const Json& train) {
    if (train.is_string()) return short_data_name(qt(train));
    if (!train.is_array() || train.empty()) return {};
    return describe_data(train.front()) +
           (train.size() > 1 ? QString(" and %1 more").arg(train.size() - 1) : QString());
}

}  // namespace

QString short_model_name(const QString& model) {
    // A run that another one starts from is exported inside its own folder.
    static const QRegularExpression exported(R"(([^/]+)/exports/step-0*(\d+)(-[^/]*)?/?$)");
    if (const QRegularExpressionMatch run = exported.match(model); run.hasMatch())
        return run.captured(1) + '@' + run.captured(2);
    return model.section('/', -1, -1, QString::SectionSkipEmpty);
}

QString describe_training(const Json& config) {
    const auto setting = [&](const char* key) {
        const Json* value = find_value(config, key);
        return value != nullptr ? *value : Json();
    };
    const auto text = [&](const char* key) {
        return setting(key).is_string() ? qt(setting(key)) : QString();
    };
    QString algorithm = text("algorithm.name");
    algorithm = algorithm.contains('_') ? algorithm.left(1).toUpper() + algorithm.mid(1).replace('_', ' ')
                                        : algorithm.toUpper();
    QString model = short_model_name(text("policy.model"));
    if (const Json rank = setting("policy.lora.rank"); rank.is_number()) {
        model += " + LoRA " + qt(rank.dump());
    } else if (!text("policy.adapter").isEmpty()) {
        model += " + adapter " + short_model_name(text("policy.adapter"));
    }
    QStringList parts{algorithm, model, describe_data(setting("data.train"))};
    parts.removeAll(QString());
    return one_line(parts.join(" · "));
}

}  // namespace reins::app
