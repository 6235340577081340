reins_library(rewards
    SOURCES answer_column.cpp captures.cpp classifier_text.cpp endpoint.cpp final_answer.cpp http_reward.cpp
            judge_reward.cpp kinds.cpp math_answer.cpp math_reward.cpp post_pool.cpp python_reward.cpp
            python_worker.cpp reward.cpp reward_set.cpp rules.cpp secrets.cpp judge_verdict.cpp server_reward.cpp
    LINK reins_contract reins_hub reins_text
    PRIVATE_LINK reins_libraries fmt::fmt CURL::libcurl)
