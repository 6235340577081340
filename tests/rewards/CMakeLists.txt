reins_test(rewards
    SOURCES main.cpp math_test.cpp python_test.cpp server_test.cpp
    LINK reins_rewards fmt::fmt PkgConfig::HTTPLIB)
set_target_properties(test_rewards PROPERTIES UNITY_BUILD ON)
