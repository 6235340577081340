reins_library(models
    SOURCES attention.cpp classifier_reward.cpp distilbert.cpp gpt2.cpp layers.cpp model.cpp output_head.cpp
            packing.cpp responses.cpp weights.cpp
    LINK reins_contract reins_hub reins_text reins_rewards reins::torch)
