# The wrappers pass every argument as a machine word, which a 64-bit count or offset must fit.
if(CMAKE_SIZEOF_VOID_P EQUAL 8)
    sea_preloaded_adapter(mpi wrappers.c transfers.c collectives.c narrow.c library.c messages.c table.c clocks.c ../common/next.c)
    if(CMAKE_C_COMPILER_ID STREQUAL GNU) # Clang would need a linker's plugin
        target_compile_options(seatrace-mpi PRIVATE -flto)
        target_link_options(seatrace-mpi PRIVATE -flto)
    endif()
endif()
