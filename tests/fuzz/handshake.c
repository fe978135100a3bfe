/* The input is a change to an honest hello, and then whatever follows it on the socket. An honest client must
 * still be served afterwards. */
#include "tests/fuzz/daemon.h"

static void check_honest_client_is_served(void)
{
    MUST(sea_user_of(&fuzzed.producers.users, geteuid())->descriptors == 0);
    int region_fd = make_region();
    struct sea_control *control = mmap(NULL, sizeof(*control), PROT_READ, MAP_SHARED, region_fd, 0);
    struct sea_hello hello = honest_hello();
    int fd = send_to_daemon(&hello, sizeof(hello), region_fd);
    const struct sea_session *session = fuzzed.sessions.list;
    MUST(session && session->state == SEA_SESSION_RECORDING && session->processes == 1);
    MUST(control != MAP_FAILED && control->gate.generation && control->groups == session->sink.filter.groups);
    hang_up(fd);
    MUST(!control->is_cut_off);
    munmap(control, sizeof(*control));
    close(region_fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    keep_recording();
    struct sea_hello hello = honest_hello();
    size_t bytes = data[0] & 1 ? size - 1 : SEA_MAX(size - 1, sizeof(hello));
    uint8_t *message = sea_zalloc(size + sizeof(hello));
    memcpy(message, &hello, sizeof(hello));
    for (size_t i = 1; i < size; i++)
        message[i - 1] ^= data[i];
    int attached_fd = data[0] & 2 ? -1 : data[0] & 4 ? memfd_create("unsealed", 0) : make_region();
    hang_up(send_to_daemon(message, bytes, attached_fd));
    sea_os_close(attached_fd);
    free(message);
    check_honest_client_is_served();
    return 0;
}
