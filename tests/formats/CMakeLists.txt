reins_test(text SOURCES test_text.cpp LINK reins_formats)
reins_test(chat SOURCES test_chat.cpp LINK reins_formats)
reins_test(data SOURCES test_rows.cpp LINK reins_assets)
reins_test(weights SOURCES test_weights.cpp LINK reins_assets)
