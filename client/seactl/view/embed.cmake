# Writes the FILES, named by their paths within ROOT, to OUTPUT as the table that assets.h declares.
set(table "")
foreach(path ${FILES})
    file(RELATIVE_PATH name ${ROOT} ${path})
    file(READ ${path} bytes HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
    string(APPEND table "    { \"${name}\", \"${bytes}\" },\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"client/seactl/view/assets.h\"\n\nconst struct sea_asset sea_assets[] = {\n${table}    { 0 },\n};\n")
