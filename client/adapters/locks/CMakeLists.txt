sea_adapter(locks locks.c)
