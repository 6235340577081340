reins_test(contract SOURCES test_contract.cpp LINK reins_schema)
