reins_library(alerts
    SOURCES alert.cpp alert_settings.cpp drift_rules.cpp level_rules.cpp recorded_run.cpp reward_rules.cpp
            sample_figures.cpp trace.cpp watch.cpp
    LINK reins_contract
    PRIVATE_LINK fmt::fmt)
