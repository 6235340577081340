reins_library(jinja
    SOURCES access.cpp allowance.cpp builtins.cpp evaluator.cpp expression_parser.cpp filters.cpp functions.cpp lexer.cpp
        methods.cpp operators.cpp predicates.cpp printing.cpp sequence_filters.cpp statement_parser.cpp
        strings.cpp template.cpp value.cpp
    LINK reins_contract
    PRIVATE_LINK fmt::fmt PkgConfig::UTF8PROC)
