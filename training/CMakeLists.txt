foreach(folder contract hub jinja text parquet data rewards checkpoint vitals preflight import alerts
        supervisor queue cli)
    add_subdirectory(${folder})
endforeach()
if(REINS_RANK)
    foreach(folder models generation algorithms distributed rank)
        add_subdirectory(${folder})
    endforeach()
endif()
