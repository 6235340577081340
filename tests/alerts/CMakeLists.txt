reins_test(alerts SOURCES test_alerts.cpp LINK reins_alerts)
