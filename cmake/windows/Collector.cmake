# seatrace.dll or seatrace32.dll, which need only Windows' own libraries.
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
    set(name seatrace32)
else()
    set(name seatrace)
endif()

# It exports what Linux's does. MSVC's `lib /def:` makes an import library of this file.
set(exports ${CMAKE_CURRENT_BINARY_DIR}/${name}.def)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS collector.map)
file(READ collector.map map)
string(REGEX MATCHALL "[A-Za-z_]+;" symbols "${map}")
string(REGEX REPLACE ";+" "\n" symbols "${symbols}")
file(CONFIGURE OUTPUT ${exports} CONTENT "LIBRARY ${name}.dll\nEXPORTS\n${symbols}")

# The one header alone, as the rest of its folder is for Linux.
find_file(SEATRACE_XXHASH xxhash.h PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
configure_file(${SEATRACE_XXHASH} include/xxhash.h COPYONLY)

add_library(seatrace SHARED ${sources} ${exports})
sea_check_types(seatrace)
set_target_properties(seatrace PROPERTIES OUTPUT_NAME ${name} DEFINE_SYMBOL SEA_IS_COLLECTOR_)
target_include_directories(seatrace SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
target_include_directories(seatrace INTERFACE ../include)
target_link_libraries(seatrace PRIVATE kernel32 advapi32 ntdll synchronization)
sea_install(seatrace bin)
install(FILES ${exports} DESTINATION lib)

if(CMAKE_SIZEOF_VOID_P EQUAL 4)
    # MSVC's callers align the stack to four bytes. To prefer more would have each task's ids copied, which stalls.
    # Windows walks a 32-bit stack by its frame pointers.
    target_compile_options(seatrace PRIVATE -msse2 -mfpmath=sse -mpreferred-stack-boundary=2 -fno-omit-frame-pointer)
else()
    target_compile_options(seatrace PRIVATE -mcmodel=small) # reaches its own variables without a table
    install(FILES ../include/seatrace.h ../include/seatrace.f90 DESTINATION include)
endif()
