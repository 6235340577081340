// The list of columns to split the curves by, and of those that cannot, each with its reason.
#pragma once

#include "ui/widgets/choice.h"

namespace reins::app {
class SampleSplits;
}

namespace reins::ui {

class SplitChoice : public Choice {
public:
    explicit SplitChoice(app::SampleSplits& splits);

private:
    void list_columns();

    app::SampleSplits& splits_;
};

}  // namespace reins::ui
