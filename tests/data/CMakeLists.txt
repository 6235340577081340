reins_test(data SOURCES test_rows.cpp LINK reins_data)
