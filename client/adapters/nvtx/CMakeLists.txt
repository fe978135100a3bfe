if(CMAKE_SIZEOF_VOID_P EQUAL 8)
    sea_adapter(nvtx nvtx.c ../common/ranges.c)
endif()
