// The card of one reward, titled with its name and weight, with its Remove button.
#pragma once

#include "ui/editor/field_card.h"

namespace reins::ui {

FieldCard* make_reward_card(app::ConfigDraft& draft, int index);

}  // namespace reins::ui
