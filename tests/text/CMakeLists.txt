reins_test(text SOURCES test_text.cpp LINK reins_text)
