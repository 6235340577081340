// Lists the machine's GPUs, each with its free memory and a check box that assigns it a rank.
#pragma once

#include <QWidget>

#include "app/backend/host.h"
#include "app/editor/devices.h"

class QCheckBox;
class QLabel;
class QPushButton;
class QVBoxLayout;

namespace reins::ui {

class DevicePicker : public QWidget {
    Q_OBJECT

public:
    explicit DevicePicker(app::ConfigDraft& draft);

    // The picker also runs `reins devices` itself each time it is shown.
    void show_devices(const DevicesReply& devices);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void query_devices();
    QLayout* make_gpu_row(const ListedGpu& gpu);
    void check_gpus_in_use();

    app::ConfigDraft& draft_;
    DevicesReply devices_;
    app::Host host_;  // the host that `devices_` describes
    QLabel* machine_;
    QLabel* summary_;
    QPushButton* refresh_;
    QVBoxLayout* rows_;
    QList<QCheckBox*> boxes_;
    bool is_querying_ = false;
};

}  // namespace reins::ui
