reins_library(supervisor
    SOURCES channel.cpp crew.cpp evaluation.cpp full_disk.cpp gate.cpp health.cpp network.cpp pace.cpp
            rank_group.cpp rank_process.cpp record_log.cpp relay.cpp relay_link.cpp requeue.cpp reward_sources.cpp
            rollback.cpp run_changes.cpp run_setup.cpp scratch_ranks.cpp signals.cpp socket_server.cpp
            supervisor.cpp supervisor_machines.cpp
            supervisor_checkpoints.cpp supervisor_recovery.cpp supervisor_steering.cpp
            tensorboard_log.cpp tfevents.cpp trial_step.cpp trust.cpp
    LINK reins_alerts reins_contract reins_vitals
    PRIVATE_LINK reins_data reins_checkpoint reins_hub reins_libraries fmt::fmt OpenSSL::Crypto Threads::Threads)
target_compile_definitions(reins_supervisor PRIVATE REINS_VERSION="${PROJECT_VERSION}")
