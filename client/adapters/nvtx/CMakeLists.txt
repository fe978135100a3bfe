if(CMAKE_SIZEOF_VOID_P EQUAL 8)
    sea_adapter(nvtx nvtx.c names.c ../common/ranges.c)
endif()
