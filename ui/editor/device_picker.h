// The machine's GPUs, each with its free memory and a box that gives it a rank.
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

    // It asks `reins devices` itself whenever it comes into view.
    void show_devices(const app::Devices& devices);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void ask();
    QLayout* make_gpu_row(const app::ListedGpu& gpu);
    void tick_those_in_use();

    app::ConfigDraft& draft_;
    app::Devices devices_;
    app::Host host_;  // whose devices these are
    QLabel* machine_;
    QLabel* summary_;
    QPushButton* refresh_;
    QVBoxLayout* rows_;
    QList<QCheckBox*> boxes_;
    bool asking_ = false;
};

}  // namespace reins::ui
