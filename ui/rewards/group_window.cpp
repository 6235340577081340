#include "ui/rewards/group_window.h"

#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "ui/rewards/group_view.h"
#include "ui/tokens/long_text.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/notice_stack.h"

namespace reins::ui {

GroupWindow::GroupWindow(app::AttachedRun& run, const QString& sample, QWidget* owner)
    : InspectWindow("Group", "The responses to one prompt at one step, highest total reward first.", owner) {
    auto* content = new QWidget;
    QLabel* title = make_label({}, "strong");
    title->setObjectName("group title");
    auto* prompt = new LongText("Group prompt");
    prompt->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    prompt->setFixedHeight(3 * fontMetrics().lineSpacing() + 24);
    auto* view = new GroupView("Group side by side");
    QVBoxLayout* parts = make_column(content, {}, 6);
    parts->addWidget(title);
    parts->addWidget(prompt);
    parts->addWidget(view, 1);
    auto* notice = new NoticeStack(content);
    notice->show_notice("Reading the group…", {});
    column()->addWidget(notice, 1);
    present(view);

    run.sample_service().query(
        this, index::SampleRequest{.sample = sample.toStdString(), .max_chars = 0}, &app::recorded_group,
        [=](const app::GroupTable& group) {
            title->setText(QString("Prompt at step %1, with %2")
                               .arg(group.step)
                               .arg(app::counted(group.responses.size(), "response")));
            notice->show_content();
            prompt->set_text(group.prompt);
            view->show_group(group);
            view->setFocus();
        },
        [notice](const QString& why) {
            notice->show_notice("This group cannot be read",
                                why + "\nClose this window, and select the sample again.");
        });
}

}  // namespace reins::ui
