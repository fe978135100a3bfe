/* ancestor.h: opens the memory of the command's processes for the private daemon, as SEA_ANCESTOR_VARIABLE says. */
#pragma once

/* Takes the socket, and answers on a thread until its other end is closed. */
void sea_serve_as_ancestor(int socket);
