reins_test(text SOURCES test_text.cpp LINK reins_text)
reins_test(chat SOURCES test_chat.cpp LINK reins_text)
