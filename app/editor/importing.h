// Converts another trainer's configuration for the form, through `reins import`.
#pragma once

#include <QStringList>
#include <vector>

#include "app/backend/background.h"
#include "base/json/json.h"

namespace reins::app {

struct ImportNote {
    QString key;  // the other trainer's name for the setting
    QString message;
};

struct Imported {
    Json document;
    QString source;  // what kind of configuration it was
    std::vector<ImportNote> notes;
};

// The files together describe one job, such as a trainer's config plus an Accelerate config.
void import_files(QObject* context, const QStringList& files,
                  const std::function<void(const Imported&)>& done, const OnFailure& failed);

}  // namespace reins::app
