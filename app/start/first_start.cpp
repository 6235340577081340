#include "app/start/first_start.h"

#include <QStringList>
#include <algorithm>
#include <map>

#include "app/widgets/formatting.h"

namespace reins::app {

std::vector<ListedPreset> list_presets() {
    std::vector<ListedPreset> listed;
    for (const Preset& preset : presets()) {
        // By path, since a file in the working folder may have a preset's name.
        const Json config = read_json_file(resource_folder() / "presets" / (preset.name + ".json"));
        listed.push_back({preset, resolve_config(config).document.at("algorithm").at("name")});
    }
    return listed;
}

int64_t bytes_to_download(const Preset& preset, const std::vector<CachedModel>& cached) {
    int64_t bytes = 0;
    for (const auto& [model, megabytes] : preset.download_mb) {
        const auto found = std::ranges::find(cached, model, &CachedModel::name);
        if (found == cached.end() || !found->has_weights) bytes += megabytes * 1'000'000;
    }
    return bytes;
}

QString describe_gpus(const DevicesReply& devices) {
    std::map<std::pair<std::string, int64_t>, int> counts;
    for (const ListedGpu& gpu : devices.gpus) ++counts[{gpu.name, gpu.total_bytes}];
    QStringList lines;
    for (const auto& [kind, count] : counts) {
        const QString one = qt(kind.first) + ", " + format_size(kind.second);
        lines << (count == 1 ? one : QString::number(count) + " × " + one + " each");
    }
    return lines.isEmpty() ? "No GPU" : lines.join('\n');
}

}  // namespace reins::app
