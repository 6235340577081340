// The drop-down button beside a model field, which lists the compatible models.
#pragma once

#include <functional>

class QString;
class QWidget;

namespace reins {
struct Setting;
namespace app {
class ConfigDraft;
}
}  // namespace reins

namespace reins::ui {

QWidget* make_model_picker(const QString& name, const Setting& setting, const app::ConfigDraft& draft,
                           const std::function<void(const QString&)>& on_selected);

}  // namespace reins::ui
