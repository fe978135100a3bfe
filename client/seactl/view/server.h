/* server.h: the web server behind `seactl view`. */
#pragma once

#include "storage/read/reader.h"

/* Takes over the reader, prints the page's address and serves it until interrupted. Port 0 is any free one. */
int sea_view_serve(struct sea_reader *reader, uint16_t port, bool opens_browser, struct sea_error *error);
