reins_library(app
    SOURCES attached_run.cpp backend_call.cpp background.cpp check_report.cpp config_draft.cpp devices.cpp
            draft_call.cpp dry_run.cpp event_table.cpp field_text.cpp finished_runs.cpp importing.cpp
            cell_table.cpp comparison_sources.cpp full_sample.cpp held_out_prompts.cpp judging.cpp preference_file.cpp
            prompt_trail.cpp prompt_trial.cpp rescoring.cpp shown_text.cpp token_figures.cpp
            metric_history.cpp model_choices.cpp opening.cpp phase_history.cpp preflight.cpp record_parsing.cpp
            reward_probe.cpp run_list.cpp run_queue.cpp run_reader.cpp
            rising_phrases.cpp sample_export.cpp sample_search.cpp
            sample_service.cpp sample_summary.cpp standing_question.cpp
            sample_splits.cpp sample_table.cpp step_axis.cpp wording.cpp
            axis_marks.cpp curve_csv.cpp curve_view.cpp distribution.cpp metric_parsing.cpp outline.cpp
            overlaid_runs.cpp ruler.cpp run_comparison.cpp
            fork_plan.cpp
            end_notices.cpp run_alerts.cpp
            copy_notes.cpp follow_link.cpp host_list.cpp link_state.cpp
    LINK reins_contract Qt6::Core
    PRIVATE_LINK Qt6::DBus simdjson::simdjson)
set_target_properties(reins_app PROPERTIES AUTOMOC ON)

reins_program(reins-gui SOURCES main.cpp LINK reins_ui)
target_compile_definitions(reins-gui PRIVATE REINS_VERSION="${PROJECT_VERSION}")
