// The Data page: the training rows' lengths, and the first rows as the model will see them.
#pragma once

#include <QWidget>

#include "schema/replies/check_reply.h"

namespace reins::app {
class Preflight;
}

namespace reins::ui {

class SideCard;

class DataPage : public QWidget {
public:
    explicit DataPage(const app::Preflight& preflight);

private:
    void on_preflight_changed();
    void show_lengths();
    void show_rows();

    const app::Preflight& preflight_;
    std::optional<Preview> preview_;
    SideCard* notice_;
    SideCard* lengths_;
    SideCard* rows_;
};

}  // namespace reins::ui
