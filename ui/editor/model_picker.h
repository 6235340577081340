// The arrow beside a model's field, which lists what can stand there.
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
                           const std::function<void(const QString&)>& chosen);

}  // namespace reins::ui
