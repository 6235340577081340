// Brings a run of a remote host, or one of its models, to this machine.
#pragma once

class QWidget;

namespace reins::app {
struct RunAddress;
}

namespace reins::ui {

// Each asks where the download goes, and then shows its progress without blocking the window.
void download_run(QWidget* parent, const app::RunAddress& run);
// Without `merge`, a LoRA run's model arrives as its adapter.
void download_model(QWidget* parent, const app::RunAddress& run, int step, bool merge);

}  // namespace reins::ui
