reins_library(ui
    SOURCES curves/curves_page.cpp curves/extremes_card.cpp curves/metric_card.cpp
            curves/plot_canvas.cpp curves/set_figures.cpp curves/split_choice.cpp curves/split_legend.cpp
            curves/value_style.cpp curves/curve_tools.cpp curves/distribution_card.cpp curves/frontier_card.cpp
            curves/line_style.cpp curves/metric_canvas.cpp curves/plot_card.cpp curves/plot_export.cpp
            curves/runs_legend.cpp curves/step_canvas.cpp curves/strokes.cpp curves/tickers.cpp
            editor/device_picker.cpp editor/draft_pane.cpp editor/field_caption.cpp editor/field_card.cpp
            editor/json_view.cpp editor/model_picker.cpp editor/open_button.cpp editor/run_editor.cpp
            editor/setting_field.cpp editor/settings_form.cpp
            alerts/alert_banner.cpp alerts/live_change_dialog.cpp
            inspect/blind_window.cpp inspect/follow_window.cpp inspect/inspect_menu.cpp inspect/inspect_window.cpp
            inspect/rescore_window.cpp inspect/reward_form.cpp inspect/step_chart.cpp inspect/trial_window.cpp
            editor/reward_card.cpp samples/sample_side.cpp tokens/long_text.cpp tokens/token_bar.cpp tokens/token_text.cpp
            hosts/host_bar.cpp hosts/host_choice.cpp hosts/hosts_dialog.cpp hosts/link_banner.cpp
            log/log_page.cpp
            parts/banner.cpp parts/basics.cpp parts/choice.cpp parts/growing_text.cpp
            parts/json_highlighter.cpp parts/mark.cpp parts/notice.cpp parts/text_line.cpp
            preflight/data_page.cpp preflight/dry_run_card.cpp preflight/figure_cards.cpp
            preflight/length_histogram.cpp preflight/memory_card.cpp preflight/preflight_panel.cpp
            preflight/problem_card.cpp preflight/probe_page.cpp preflight/side_card.cpp
            ranks/diagnosis_panel.cpp ranks/phase_style.cpp ranks/phase_timeline.cpp ranks/rank_card.cpp
            ranks/rank_tiles.cpp ranks/ranks_page.cpp ranks/timeline_card.cpp
            run/config_page.cpp run/follow_up_button.cpp run/run_actions.cpp run/run_header.cpp run/run_view.cpp
            samples/bounds_field.cpp samples/export_button.cpp samples/filter_panel.cpp samples/phrases_card.cpp
            samples/sample_rows.cpp samples/search_bar.cpp samples/share_plot.cpp
            samples/pair_texts.cpp samples/sample_detail.cpp samples/sample_facts.cpp samples/samples_page.cpp
            start/first_start.cpp
            theme/glyph.cpp theme/style.cpp theme/theme.cpp
            window/main_window.cpp window/queue_list.cpp window/rank_bar.cpp window/run_sidebar.cpp
            editor/fork_strip.cpp parts/confirmation.cpp window/trust_question.cpp window/run_keeping.cpp window/run_list_view.cpp window/window_layout.cpp
    LINK reins_app Qt6::Widgets
    PRIVATE_LINK QCustomPlotQt6::QCustomPlotQt6)
set_target_properties(reins_ui PROPERTIES AUTOMOC ON)
