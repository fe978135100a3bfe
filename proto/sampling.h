/* sampling.h: the rates at which a session may sample. */
#pragma once

/* The default is off the round number, so that it does not keep step with a program's own timers. */
enum { SEA_DEFAULT_SAMPLE_HZ = 999, SEA_MAX_SAMPLE_HZ = 10000 };
