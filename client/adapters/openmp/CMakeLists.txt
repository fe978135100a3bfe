sea_adapter(openmp sites.c ompt.c gomp.c ../common/next.c)
