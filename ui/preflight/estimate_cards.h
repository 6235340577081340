// The read-only cards: batch sizes, disk use and the sweep. Each updates itself.
#pragma once

class QWidget;

namespace reins::app {
class ConfigDraft;
class Preflight;
}  // namespace reins::app

namespace reins::ui {

QWidget* make_batch_card(const app::ConfigDraft& draft, const app::Preflight& preflight);
// These two are hidden while they have nothing to show.
QWidget* make_disk_card(const app::Preflight& preflight);
QWidget* make_sweep_card(const app::ConfigDraft& draft);

}  // namespace reins::ui
