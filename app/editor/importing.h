// Another trainer's configuration as one for the form, through `reins import`.
#pragma once

#include <QStringList>
#include <vector>

#include "app/backend/background.h"
#include "base/json/json.h"

namespace reins::app {

struct ImportNote {
    QString key;  // in the other trainer's words
    QString message;
};

struct Imported {
    Json document;
    QString source;  // what kind of configuration it was
    std::vector<ImportNote> notes;
};

// The files are parts of one job, such as a trainer's settings and Accelerate's.
void import_files(QObject* context, const QStringList& files,
                  const std::function<void(const Imported&)>& done, const OnFailure& failed);

}  // namespace reins::app
