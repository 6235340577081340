#include "ui/editor/device_picker.h"

#include <QCheckBox>
#include <QProgressBar>

#include "app/backend/backend_call.h"
#include "app/editor/config_draft.h"
#include "app/widgets/formatting.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/tab_order.h"

namespace reins::ui {

DevicePicker::DevicePicker(app::ConfigDraft& draft)
    : draft_(draft),
      machine_(make_label({})),
      summary_(make_paragraph("Looking for GPUs…", "note")),
      refresh_(make_button("Refresh", "quiet")),
      rows_(make_column(nullptr, {}, 6)) {
    refresh_->setObjectName("refresh devices");
    QVBoxLayout* labels = make_column(nullptr, {}, 1);
    labels->addWidget(machine_);
    labels->addWidget(summary_);
    QHBoxLayout* heading = make_row();
    heading->addLayout(labels, 1);
    heading->addWidget(refresh_, 0, Qt::AlignTop);
    QVBoxLayout* column = make_column(this, {}, 8);
    column->addLayout(heading);
    column->addLayout(rows_);
    connect(refresh_, &QPushButton::clicked, this, &DevicePicker::query_devices);
    connect(&draft, &app::ConfigDraft::changed, this, [this] {
        if (host_ != draft_.host() && isVisible()) query_devices();
        check_gpus_in_use();
    });
}

void DevicePicker::showEvent(QShowEvent* /*event*/) {
    query_devices();
}

void DevicePicker::query_devices() {
    if (std::exchange(host_, draft_.host()) != host_) {
        is_querying_ = false;
        show_devices({});
        summary_->setText("Looking for GPUs…");
    }
    machine_->setText(host_.is_local() ? "This machine" : host_.name);
    if (std::exchange(is_querying_, true)) return;
    new app::BackendCall(
        host_, this, {"devices", "--json"}, [this, queried_host = host_](const app::BackendReply& reply) {
            if (queried_host != host_) return;
            is_querying_ = false;
            if (const auto devices = reply.read<DevicesReply>()) return show_devices(*devices);
            summary_->setText("The devices cannot be listed. " + app::abbreviated(reply.why_unreadable()));
        });
}

void DevicePicker::show_devices(const DevicesReply& devices) {
    devices_ = devices;
    summary_->setText(QString("%1 with %2 free. %3")
                          .arg(app::counted(devices.cores, "CPU core"), app::format_size(devices.free_bytes),
                               devices.gpus.empty()
                                   ? "No GPU was found. " + app::qt(devices.why_no_gpus.value_or(""))
                                   : "Each checked GPU gets a rank."));
    clear_layout(rows_);
    boxes_.clear();
    for (const ListedGpu& gpu : devices.gpus) rows_->addLayout(make_gpu_row(gpu));
    chain_tab_order(rows_, refresh_);
    check_gpus_in_use();
}

QLayout* DevicePicker::make_gpu_row(const ListedGpu& gpu) {
    auto* box = new QCheckBox(QString("GPU %1  ·  %2").arg(gpu.id).arg(app::qt(gpu.name)));
    box->setObjectName(QString("gpu %1").arg(gpu.id));
    box->setMinimumWidth(1);
    boxes_ << box;
    connect(box, &QCheckBox::clicked, this, [this, id = gpu.id](bool on) {
        std::set<int> ids = app::gpus_in_use(draft_, devices_);
        ids.erase(id);
        if (on) ids.insert(id);
        draft_.apply(app::changes_for_gpus(draft_, ids));
    });
    auto* used = new QProgressBar;
    used->setProperty("idle", true);
    used->setTextVisible(false);
    used->setFixedWidth(96);
    used->setValue(static_cast<int>(100 - 100 * gpu.free_bytes.value_or(gpu.total_bytes) /
                                              std::max<int64_t>(gpu.total_bytes, 1)));
    used->setToolTip("Memory in use");
    const QString total = app::format_size(gpu.total_bytes);
    QLabel* free = make_label(
        gpu.free_bytes ? app::format_size(*gpu.free_bytes) + " free of " + total : total + ", use unknown",
        "note");
    free->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    free->setMinimumWidth(160);
    box->setAccessibleDescription(free->text());
    QHBoxLayout* row = make_row();
    row->addWidget(box, 1);
    row->addWidget(used);
    row->addWidget(free);
    return row;
}

void DevicePicker::check_gpus_in_use() {
    const std::set<int> ids = app::gpus_in_use(draft_, devices_);
    for (qsizetype i = 0; i < boxes_.size(); ++i) boxes_[i]->setChecked(ids.contains(devices_.gpus[i].id));
}

}  // namespace reins::ui
