sea_sources(sources .)
add_library(sea_sql STATIC ${sources})
sea_check_types(sea_sql)
target_link_libraries(sea_sql PUBLIC sea_storage)

# The loadable extension builds the reader again, to call its host's SQLite and link none of its own.
add_library(seatrace_sqlite MODULE extension/extension.c ${sources} ../reader.c ../scan.c ../schema.c ../chunk_decode.c)
sea_check_types(seatrace_sqlite)
sea_install(seatrace_sqlite ${CMAKE_INSTALL_LIBDIR})
target_include_directories(seatrace_sqlite PRIVATE ${sqlite3_INCLUDE_DIRS})
target_compile_options(seatrace_sqlite PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/extension/host.h)
target_link_libraries(seatrace_sqlite PRIVATE sea_base PkgConfig::libzstd)
target_link_options(seatrace_sqlite PRIVATE $<$<NOT:$<BOOL:${SEATRACE_SANITIZE}>>:LINKER:--no-undefined>)
