#define SEATRACE_DOMAIN "library"
#include <seatrace.h>

#include <stdexcept>

template <int N> static int fail()
{
    SEA_FUNCTION();
    sea_region_arg("n", sea_of_int(N));
    throw std::runtime_error("on purpose");
}

int main()
{
    SEA_SCOPE("outer");
    try {
        return fail<3>();
    } catch (const std::runtime_error &) {
        SEA_SCOPE("handler");
    }
    return 0;
}
