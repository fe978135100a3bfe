sea_preloaded_adapter(heap heap.c operators.c missed.c)
