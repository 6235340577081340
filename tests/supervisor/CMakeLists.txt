reins_test(health SOURCES test_health.cpp LINK reins_supervisor)
