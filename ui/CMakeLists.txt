reins_library(ui
    SOURCES curves/curve.cpp curves/curves_page.cpp curves/extremes_card.cpp curves/metric_card.cpp
            curves/plot_canvas.cpp curves/set_figures.cpp curves/split_choice.cpp curves/split_legend.cpp
            curves/value_style.cpp
            editor/field_card.cpp editor/preflight_panel.cpp editor/run_editor.cpp editor/setting_field.cpp
            editor/settings_form.cpp
            log/log_page.cpp
            parts/banner.cpp parts/basics.cpp parts/choice.cpp parts/growing_text.cpp parts/mark.cpp
            parts/notice.cpp parts/text_line.cpp
            ranks/diagnosis_panel.cpp ranks/phase_style.cpp ranks/phase_timeline.cpp ranks/rank_card.cpp
            ranks/rank_tiles.cpp ranks/ranks_page.cpp ranks/timeline_card.cpp
            run/config_page.cpp run/follow_up_button.cpp run/run_actions.cpp run/run_header.cpp run/run_view.cpp
            samples/pair_texts.cpp samples/sample_detail.cpp samples/sample_facts.cpp samples/samples_page.cpp
            start/first_start.cpp
            theme/glyph.cpp theme/style.cpp theme/theme.cpp
            window/main_window.cpp window/rank_bar.cpp window/run_sidebar.cpp
    LINK reins_app Qt6::Widgets
    PRIVATE_LINK QCustomPlotQt6::QCustomPlotQt6)
set_target_properties(reins_ui PROPERTIES AUTOMOC ON)
