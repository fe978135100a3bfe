/* page_queue.h: encodes and compresses full pages on a second thread, which is nearly half of an export's work. */
#pragma once

#include "formats/export/parquet/writer/chunk.h"

struct sea_page_queue;

struct sea_page_queue *sea_page_queue_new(void);
void sea_page_queue_free(struct sea_page_queue *queue);

/* Leaves the page empty, with other buffers or none. The chunk is the queue's until the next wait. */
void sea_page_queue_add(struct sea_page_queue *queue, struct sea_parquet_chunk *chunk, struct sea_parquet_page *page);
/* Until all pages are in their chunks. The caller may use the result until it adds the next. */
struct sea_parquet_scratch *sea_page_queue_wait(struct sea_page_queue *queue);
