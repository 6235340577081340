foreach(folder contract hub text data)
    add_subdirectory(${folder})
endforeach()
