#include "ui/window/window_layout.h"

#include <QSettings>
#include <QSplitter>
#include <QStandardPaths>

namespace reins::ui {

// Uses an explicit path, since QSettings looks up the configuration folder only once per process.
WindowLayout::WindowLayout(QWidget* window)
    : QObject(window),
      window_(window),
      file_(QStandardPaths::writableLocation(QStandardPaths::GenericConfigLocation) + "/reins/layout.conf") {
    const QSettings stored(file_, QSettings::IniFormat);
    for (const QString& key : stored.allKeys()) values_[key] = stored.value(key);
    window->restoreGeometry(values_.value("geometry").toByteArray());
}

void WindowLayout::track_splitters(QWidget* root) {
    int unnamed = 0;
    for (QSplitter* splitter : root->findChildren<QSplitter*>()) {
        const QString name = splitter->objectName();
        const QString key = "splitters/" + (name.isEmpty() ? QString::number(unnamed++) : name);
        // Only the sizes are stored: QSplitter::restoreState() would also restore an older version's
        // appearance.
        QList<int> sizes;
        for (const QString& size : values_.value(key).toStringList()) sizes << size.toInt();
        if (sizes.size() == splitter->count()) splitter->setSizes(sizes);
        connect(splitter, &QSplitter::splitterMoved, this, [this, splitter, key] {
            QStringList now;
            for (const int size : splitter->sizes()) now << QString::number(size);
            values_[key] = now;
        });
    }
}

void WindowLayout::save() {
    values_["geometry"] = window_->saveGeometry();
    QSettings stored(file_, QSettings::IniFormat);
    for (auto entry = values_.cbegin(); entry != values_.cend(); ++entry)
        stored.setValue(entry.key(), entry.value());
}

}  // namespace reins::ui
