reins_library(rank
    SOURCES actors.cpp experience.cpp optimizer.cpp process.cpp rollout.cpp scoring.cpp serve.cpp
            supervisor_link.cpp trainer.cpp update.cpp
    LINK reins_algorithms reins_checkpoint reins_data reins_distributed reins_generation reins_vitals
         Threads::Threads)

reins_program(reins-rank SOURCES main.cpp LINK reins_rank)
