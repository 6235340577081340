// A written run, the real sample service for it, and a table.
#pragma once

#include <QAbstractItemModelTester>
#include <QProcess>

#include "app/samples/sample_table.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"

namespace reins::test {

struct ServedSamples {
    PrivateHome home;
    WrittenRun run{"served", RunState::Running};
    app::SampleService service{{}, run.path()};
    app::SampleTable table{service};
    QAbstractItemModelTester tester{&table};

    QString response(int row) const { return table.index(row, app::SampleTable::Response).data().toString(); }

    QString responses() const {
        QString all;
        for (int row = 0; row < table.rowCount(); ++row) all += response(row);
        return all;
    }

    // The sample service that this test started for this run.
    qint64 service_pid() const {
        for (const QProcess* process : QCoreApplication::instance()->findChildren<QProcess*>()) {
            if (process->arguments().contains(run.path()) && process->processId() > 0)
                return process->processId();
        }
        return 0;
    }
};

}  // namespace reins::test
