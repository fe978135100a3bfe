/* control.h: seactl's requests, and who may make them. */
#pragma once

#include "daemon/producers/producer.h"

struct sea_request {
    struct sea_sessions *sessions;
    const struct sea_producers *producers;
    struct sea_peer caller;
    /* Called once, at once or when the work is done. The request lasts until then. */
    void (*reply)(struct sea_request *request, Sea__Ctl__Reply *reply);
};

void sea_control_answer(struct sea_request *request, const Sea__Ctl__Request *message_untrusted);
