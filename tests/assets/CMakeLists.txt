reins_test(hub SOURCES local_hub.cpp test_hub.cpp LINK reins_assets fmt::fmt PkgConfig::HTTPLIB)
