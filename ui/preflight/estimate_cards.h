// The cards that only tell: the batch's arithmetic, the disk, and the sweep. Each keeps itself up to date.
#pragma once

class QWidget;

namespace reins::app {
class ConfigDraft;
class Preflight;
}  // namespace reins::app

namespace reins::ui {

QWidget* make_batch_card(const app::ConfigDraft& draft, const app::Preflight& preflight);
// These two hide while they have nothing to tell.
QWidget* make_disk_card(const app::Preflight& preflight);
QWidget* make_sweep_card(const app::ConfigDraft& draft);

}  // namespace reins::ui
