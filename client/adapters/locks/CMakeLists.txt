sea_preloaded_adapter(locks locks.c)
