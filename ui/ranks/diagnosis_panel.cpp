#include "ui/ranks/diagnosis_panel.h"

#include "app/widgets/formatting.h"
#include "schema/records/status.h"
#include "ui/theme/theme.h"
#include "ui/widgets/basics.h"
#include "ui/widgets/growing_text.h"

namespace reins::ui {

DiagnosisPanel::DiagnosisPanel()
    : whole_(make_part("Whole diagnosis", 18)),
      stack_(make_part("Stack", 7)),
      log_(make_part("End of the rank's output", 7)) {
    QHBoxLayout* row = make_row(nullptr, {}, kGap);
    row->addWidget(stack_.box, 1, Qt::AlignTop);
    row->addWidget(log_.box, 1, Qt::AlignTop);
    QVBoxLayout* column = make_column(this);
    column->addWidget(whole_.box);
    column->addLayout(row);
}

DiagnosisPanel::Part DiagnosisPanel::make_part(const QString& name, int most_lines) {
    Part part{new QWidget, make_label({}, "strong"), new GrowingText(most_lines), {}};
    make_read_only(part.view, name);
    part.view->setFont(fixed_font());
    part.box->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    QVBoxLayout* column = make_column(part.box, {}, 4);
    column->addWidget(part.title);
    column->addWidget(part.view);
    return part;
}

void DiagnosisPanel::fill(Part& part, const QString& title, const QString& text, bool from_end) {
    part.title->setText(title);
    part.box->setVisible(!text.isEmpty());
    if (std::exchange(part.text, text) == text) return;  // a selection in it stays
    part.view->setPlainText(text);
    if (from_end) part.view->moveCursor(QTextCursor::End);
}

void DiagnosisPanel::show_diagnosis(const Diagnosis& diagnosis) {
    const QString whole = app::qt(diagnosis.text).trimmed();
    const QString whose = diagnosis.rank ? QString("rank %1's").arg(*diagnosis.rank) : "the";
    // A traceback ends where it failed, and a stack starts there.
    fill(whole_, "The whole diagnosis", app::in_brief(whole) != whole ? whole : "", true);
    fill(stack_, QString("The top of %1 stack, innermost call first").arg(whose),
         app::qt(diagnosis.stack).trimmed(), false);
    fill(log_, QString("The end of %1 output").arg(whose), app::qt(diagnosis.log).trimmed(), true);
    setHidden(whole_.text.isEmpty() && stack_.text.isEmpty() && log_.text.isEmpty());
}

}  // namespace reins::ui
