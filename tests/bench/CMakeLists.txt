# Built by window.py, and not by default.
reins_program(window-probe SOURCES window_probe.cpp compare_probe.cpp table_probe.cpp ledger_probe.cpp LINK reins_ui QCustomPlotQt6::QCustomPlotQt6)
set_target_properties(window-probe PROPERTIES EXCLUDE_FROM_ALL ON)
