/* order.h: puts the records of an ETW log's CPUs in the order of time, in bounded memory. Those of equal time
 * stay in the order in which they came. */
#pragma once

#include "base/error.h"
#include "formats/etw/event.h"

struct sea_etl_record {
    int64_t ticks;
    uint16_t cpu;           /* below SEA_MAX_CPUS */
    struct sea_bytes bytes; /* at most UINT16_MAX */
};

struct sea_etl_order;

/* These work as their namesakes in sorter.h do, but a record is copied, and is not aligned. */
struct sea_etl_order *sea_etl_order_new(const char *neighbour, size_t memory_bytes);
void sea_etl_order_free(struct sea_etl_order *order);
void sea_etl_order_add(struct sea_etl_order *order, const struct sea_etl_record *record);
bool sea_etl_order_next(struct sea_etl_order *order, struct sea_etl_record *record);
int sea_etl_order_check(const struct sea_etl_order *order, struct sea_error *error);
