/* libseatrace-preload-NAME.so: what LD_PRELOAD names in place of an adapter, which would keep a musl program from
 * starting. It is an empty filter library whose DT_AUXILIARY names the adapter. glibc loads that ahead of the filter,
 * as if it had been preloaded, and musl ignores the entry. */
typedef int sea_nothing; /* ISO C has no empty files */
