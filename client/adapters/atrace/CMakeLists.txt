sea_preloaded_adapter(atrace atrace.c ../common/ranges.c)
