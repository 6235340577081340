#include "app/hosts/copy_notes.h"

#include <QStringList>
#include <algorithm>

#include "app/editor/config_draft.h"
#include "app/widgets/formatting.h"
#include "schema/hosts/host_paths.h"

namespace reins::app {

QString copies_in_words(const Host& host, Json document) {
    document = with_absolute_paths(std::move(document));
    const std::vector<NamedPath> paths = named_paths(document);
    if (host.is_local()) {
        const bool names_host = std::ranges::count(paths, NamedPath::Fate::OfTheHost, &NamedPath::fate) > 0;
        return names_host ? "A path that starts with host: is on another machine. Choose it under Run on."
                          : "";
    }
    QStringList names;
    int64_t bytes = 0;
    for (const NamedPath& path : paths) {
        if (path.fate != NamedPath::Fate::Copied) continue;
        for (const fs::path& file : files_to_copy(path)) {
            names << qt(file.filename().string());
            if (std::error_code ignored; fs::is_regular_file(file, ignored))
                bytes += static_cast<int64_t>(fs::file_size(file));
        }
    }
    constexpr qsizetype most_named = 5;
    if (const qsizetype more = names.size() - most_named; more > 1)
        names = names.first(most_named) << QString("%1 more").arg(more);
    const QString copied = names.isEmpty() ? QString()
                                           : QString("%1 gets a copy of %2 (%3), unless it has one. ")
                                                 .arg(host.name, names.join(", "), size_in_words(bytes));
    const QString left = qt(note_on_uncopied(paths, host.name.toStdString()));
    return copied + (left.isEmpty() ? "For a file or model that is there, write host:PATH." : left);
}

}  // namespace reins::app
