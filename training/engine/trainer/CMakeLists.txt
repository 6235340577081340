reins_layer(trainer USES rollout algorithms distributed rewards)

reins_program(reins-rank SOURCES main.cpp LINK reins_trainer)
if(TARGET reins-cuda)
    add_dependencies(reins-rank reins-cuda)
endif()
