// Picks the column to split the curves by. Unsuitable columns are disabled, with the reason.
#pragma once

#include "ui/widgets/combo_box.h"

namespace reins::app {
class SampleSplits;
}

namespace reins::ui {

class SplitPicker : public ComboBox {
public:
    explicit SplitPicker(app::SampleSplits& splits);

private:
    void list_columns();

    app::SampleSplits& splits_;
};

}  // namespace reins::ui
