/* messages.h: messages. A send and its processing may be in different processes and be read in either order, so
 * whichever comes first waits in the session for the other. */
#pragma once

#include "daemon/producers/ingest/context/annotations.h"

sea_handler sea_on_MESSAGE;
