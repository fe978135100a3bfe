/* Looking at a spliced offer leaves its peer as it was. */
#include "tests/unit/suite.h"

#include "daemon/os/os.h"
#include "daemon/os/peer.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { TIME_TO_CLOSE_MS = 100 }; /* another thread would do it */

START_TEST(a_peer_that_is_watched_already_keeps_its_descriptor)
{
    int ends[2]; /* as quiet as a living process's pidfd, and one shows when the other is closed */
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    const struct sea_peer peer = { .exit_fd = ends[0] };
    ck_assert_int_eq(sea_os_receive_spliced(&(struct sea_offer){ &peer, -1, -1 }), -1);
    ck_assert_int_eq(poll(&(struct pollfd){ ends[1], POLLIN }, 1, TIME_TO_CLOSE_MS), 0);
    ck_assert_int_eq(close(ends[0]), 0);
    close(ends[1]);
}
END_TEST

SEA_TEST_MAIN(a_peer_that_is_watched_already_keeps_its_descriptor)
