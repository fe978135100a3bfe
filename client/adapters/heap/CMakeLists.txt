sea_adapter(heap heap.c operators.c missed.c)
