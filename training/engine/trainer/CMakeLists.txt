reins_library(trainer
    SOURCES actors.cpp advantages.cpp backend_choice.cpp checkpoint_writer.cpp evaluation.cpp example_batch.cpp
            experience.cpp failure.cpp heap.cpp kernel_commands.cpp offline_step.cpp online_step.cpp optimizer.cpp policy_files.cpp
            process.cpp rollout.cpp rollout_plan.cpp scoring.cpp serve.cpp supervisor_link.cpp tally.cpp trainer.cpp
            tried_checkpoint.cpp update.cpp
    LINK reins_algorithms reins_checkpoint reins_data reins_distributed reins_rollout reins_vitals
         Threads::Threads)

reins_program(reins-rank SOURCES main.cpp LINK reins_libraries reins_trainer)
if(TARGET reins-cuda)
    add_dependencies(reins-rank reins-cuda)
endif()
