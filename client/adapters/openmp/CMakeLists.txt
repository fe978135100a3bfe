sea_preloaded_adapter(openmp sites.c ompt.c gomp.c ../common/next.c)
