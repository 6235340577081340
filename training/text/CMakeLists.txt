reins_library(text
    SOURCES added_tokens.cpp bpe.cpp byte_level.cpp chat.cpp chat_messages.cpp chat_places.cpp chat_template.cpp decoders.cpp
        normalizers.cpp post_processors.cpp pre_tokenizers.cpp regex.cpp stages.cpp stops.cpp token_pattern.cpp
        token_texts.cpp
        tokenizer.cpp tokenizer_files.cpp unicode.cpp utf8.cpp wordpiece.cpp
    LINK reins_contract
    PRIVATE_LINK reins_jinja fmt::fmt PkgConfig::PCRE2 PkgConfig::UTF8PROC)
