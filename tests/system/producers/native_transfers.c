/* Sends to itself: by separate calls in the domain "apart", and by the combined ones in "joined". Arguments: the number
 * of messages, and whether regions measure their CPU time. */
#include <seatrace.h>
#include <stdlib.h>

static int exchange(const char *domain, bool is_joined, uint64_t id, int number)
{
    sea_handle send = sea_handle_of_source(domain, "send", SEA_REGION_WAIT, NULL, 0);
    sea_handle receive = sea_handle_of_source(domain, "receive", SEA_REGION_WAIT, NULL, 0);
    sea_handle name = sea_handle_of_name(domain, "message");
    const sea_argument arguments[] = { { sea_handle_of_name(NULL, "number"), sea_of_int(-number) },
                                       { sea_handle_of_name(domain, "why"), sea_of_string("late") } };
    size_t count = (size_t)number % 3;
    if (is_joined) {
        int failed = sea_begin_sending(send, name, id, (uint64_t)number, 7) || sea_end_with(send, 0, arguments, count);
        sea_begin(receive);
        return failed || sea_end_with(receive, id, arguments, count);
    }
    sea_begin(send);
    int failed =
        sea_send(name, id, (uint64_t)number, (int32_t[]){ 7 }, 1) || sea_arguments(arguments, count) || sea_end(send);
    sea_begin(receive);
    return failed || sea_receive(id) || sea_arguments(arguments, count) || sea_end(receive);
}

int main(int argc, char **argv)
{
    int failed = argc != 3;
    sea_measure_cpu_time(!failed && atoi(argv[2]));
    for (int i = 1; !failed && i <= atoi(argv[1]); i++)
        failed = exchange("apart", false, 2 * (uint64_t)i, i) || exchange("joined", true, 2 * (uint64_t)i + 1, i);
    return failed || sea_begin_sending(0, 0, 1, 1, 1) != SEA_ERROR_NULL ||
           sea_end_with(sea_handle_of_name(NULL, "never begun"), 0, NULL, 0) != SEA_ERROR_UNBALANCED;
}
