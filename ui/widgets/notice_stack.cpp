#include "ui/widgets/notice_stack.h"

#include "ui/widgets/basics.h"

namespace reins::ui {

NoticeStack::NoticeStack(QWidget* content)
    : title_(make_paragraph({}, "heading")), advice_(make_paragraph({}, "muted")) {
    auto* notice = new QWidget;
    QVBoxLayout* column = make_column(notice, {80, 0, 80, 0}, 6);
    column->addStretch(4);
    for (QLabel* label : {title_, advice_}) {
        label->setAlignment(Qt::AlignHCenter);
        column->addWidget(label);
    }
    column->addStretch(5);
    addWidget(notice);
    addWidget(content);
}

void NoticeStack::show_notice(const QString& title, const QString& advice) {
    title_->setText(title);
    advice_->setText(advice);
    setCurrentIndex(0);
}

}  // namespace reins::ui
