// Leaks 1001, 1002 and 1024 bytes by three routes, frees 1003, and may fail one allocation.
#include <cstdio>
#include <cstdlib>
#include <new>

extern "C" void *mallocx(size_t bytes, int flags);
static void *volatile kept[4];

extern "C" int allocate()
{
    kept[0] = malloc(1001);
    kept[1] = new char[1002];
    kept[2] = operator new(1024, std::align_val_t(256));
    kept[3] = new char[1003];
    delete[] static_cast<char *>(kept[3]);
#ifdef OWN_CALLS
    kept[3] = mallocx(1, 0);
#endif
#ifdef MAY_THROW
    try {
        kept[3] = operator new(size_t(1) << 60);
        return 1;
    } catch (const std::bad_alloc &) {
        return reinterpret_cast<size_t>(kept[2]) % 256 != 0;
    }
#endif
    return 0;
}

int main()
{
    return allocate();
}
