reins_test(hub SOURCES local_hub.cpp test_hub.cpp LINK reins_hub fmt::fmt PkgConfig::HTTPLIB)
reins_test(weights SOURCES test_weights.cpp LINK reins_hub)
