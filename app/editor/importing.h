// Converts another trainer's configuration for the form, through `reins import`.
#pragma once

#include <QStringList>

#include "app/backend/background.h"
#include "schema/replies/import_reply.h"

namespace reins::app {

// The files together describe one job, such as a trainer's config plus an Accelerate config.
void import_files(QObject* context, const QStringList& files,
                  const std::function<void(const Imported&)>& done, const OnFailure& failed);

}  // namespace reins::app
