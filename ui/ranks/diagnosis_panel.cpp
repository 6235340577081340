#include "ui/ranks/diagnosis_panel.h"

#include "app/widgets/formatting.h"
#include "schema/records/status.h"
#include "ui/theme/theme.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/growing_text.h"

namespace reins::ui {

DiagnosisPanel::DiagnosisPanel()
    : full_text_(make_section("Whole diagnosis", 18)),
      stack_(make_section("Stack", 7)),
      log_(make_section("End of the rank's output", 7)) {
    QHBoxLayout* row = make_row(nullptr, {}, kGap);
    row->addWidget(stack_.box, 1, Qt::AlignTop);
    row->addWidget(log_.box, 1, Qt::AlignTop);
    QVBoxLayout* column = make_column(this);
    column->addWidget(full_text_.box);
    column->addLayout(row);
}

DiagnosisPanel::Section DiagnosisPanel::make_section(const QString& name, int max_lines) {
    Section section{new QWidget, make_label({}, "strong"), new GrowingText(max_lines), {}};
    make_read_only(section.view, name);
    section.view->setFont(fixed_font());
    section.box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    QVBoxLayout* column = make_column(section.box, {}, 4);
    column->addWidget(section.title);
    column->addWidget(section.view);
    return section;
}

void DiagnosisPanel::fill(Section& section, const QString& title, const QString& text, bool from_end) {
    section.title->setText(title);
    section.box->setVisible(!text.isEmpty());
    if (std::exchange(section.text, text) == text) return;  // keeps the user's text selection
    section.view->setPlainText(text);
    if (from_end) section.view->moveCursor(QTextCursor::End);
}

void DiagnosisPanel::show_diagnosis(const Diagnosis& diagnosis) {
    const QString full_text = app::qt(diagnosis.text).trimmed();
    const QString whose = diagnosis.rank ? QString("rank %1's").arg(*diagnosis.rank) : "the";
    // The failure is at the end of a traceback and at the start of a stack, so scroll each to that side.
    fill(full_text_, "The full diagnosis", app::abbreviated(full_text) != full_text ? full_text : "", true);
    fill(stack_, QString("The top of %1 stack, innermost call first").arg(whose),
         app::qt(diagnosis.stack).trimmed(), false);
    fill(log_, QString("The end of %1 output").arg(whose), app::qt(diagnosis.log).trimmed(), true);
    setHidden(full_text_.text.isEmpty() && stack_.text.isEmpty() && log_.text.isEmpty());
}

}  // namespace reins::ui
