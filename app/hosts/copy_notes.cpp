#include "app/hosts/copy_notes.h"

#include <QStringList>
#include <algorithm>

#include "app/editor/config_draft.h"
#include "app/widgets/formatting.h"
#include "schema/hosts/host_paths.h"

namespace reins::app {

QString describe_host_copies(const Host& host, Json document) {
    document = with_absolute_paths(std::move(document));
    const std::vector<ConfigPath> paths = config_paths(document);
    if (host.is_local()) {
        const bool names_host =
            std::ranges::count(paths, ConfigPath::Transfer::OnHost, &ConfigPath::transfer) > 0;
        return names_host
                   ? "A path that starts with host: is on another machine. Choose that host under Run on."
                   : "";
    }
    QStringList names;
    int64_t bytes = 0;
    for (const ConfigPath& path : paths) {
        if (path.transfer != ConfigPath::Transfer::Copied) continue;
        for (const fs::path& file : files_to_copy(path)) {
            names << qt(file.filename().string());
            if (std::error_code ignored; fs::is_regular_file(file, ignored))
                bytes += static_cast<int64_t>(fs::file_size(file));
        }
    }
    constexpr qsizetype max_listed = 5;
    if (const qsizetype more = names.size() - max_listed; more > 1)
        names = names.first(max_listed) << QString("%1 more").arg(more);
    const QString copied = names.isEmpty() ? QString()
                                           : QString("%1 gets a copy of %2 (%3), unless already copied. ")
                                                 .arg(host.name, names.join(", "), format_size(bytes));
    const QString uncopied = qt(uncopied_paths_note(paths, host.name.toStdString()));
    return copied +
           (uncopied.isEmpty() ? "For a file or model already on the host, write host:PATH." : uncopied);
}

}  // namespace reins::app
