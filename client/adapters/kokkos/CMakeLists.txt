sea_adapter(kokkos kokkos.c ../common/ranges.c)
