sea_adapter(atrace atrace.c ../common/ranges.c)
