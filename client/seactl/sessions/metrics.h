/* metrics.h: the daemon's health in Prometheus's text format. */
#pragma once

/* A daemon that does not answer is a result too: seatrace_up is then 0. */
void sea_print_metrics(void);
