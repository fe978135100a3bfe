#include <Kokkos_Core.hpp>
#include <cstdio>

int main(int argc, char **argv)
{
    Kokkos::ScopeGuard guard(argc, argv);
    Kokkos::View<int *> numbers("numbers", 100), copy("copy", 100);
    int sum = 0;
    Kokkos::Profiling::pushRegion("solve");
    Kokkos::parallel_for("fill", 100, [=](int i) { numbers(i) = i; });
    Kokkos::deep_copy(copy, numbers);
    Kokkos::parallel_reduce(
        "sum", 100, [=](int i, int &part) { part += copy(i); }, sum);
    Kokkos::Profiling::popRegion();
    std::printf("sum %d\n", sum);
}
