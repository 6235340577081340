reins_layer(cli USES control analysis LINK CLI11::CLI11 fmt::fmt)
target_compile_definitions(reins_cli PUBLIC REINS_VERSION="${PROJECT_VERSION}")

reins_program(reins SOURCES main.cpp LINK reins_cli)
