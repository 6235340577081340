reins_layer(ui USES app LINK Qt6::Widgets PRIVATE_LINK QCustomPlotQt6::QCustomPlotQt6)
set_target_properties(reins_ui PROPERTIES AUTOMOC ON)

reins_program(reins-gui SOURCES main.cpp LINK reins_ui)
target_compile_definitions(reins-gui PRIVATE REINS_VERSION="${PROJECT_VERSION}")
