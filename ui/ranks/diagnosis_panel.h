// What stands behind the diagnosis in the banner: its whole text if that is long, the stack and the log's
// end.
#pragma once

#include <QWidget>

class QLabel;
class QPlainTextEdit;

namespace reins {
struct Diagnosis;
}

namespace reins::ui {

// Hidden while it has nothing to add.
class DiagnosisPanel : public QWidget {
public:
    DiagnosisPanel();

    void show_diagnosis(const Diagnosis& diagnosis);

private:
    struct Part {
        QWidget* box;
        QLabel* title;
        QPlainTextEdit* view;
        QString text;
    };

    static Part make_part(const QString& name, int most_lines);
    static void fill(Part& part, const QString& title, const QString& text, bool from_end);

    Part whole_;
    Part stack_;
    Part log_;
};

}  // namespace reins::ui
