#include "daemon/server/process_list.h"

#include "base/memory.h"

#include <utlist.h>

enum { MAX_LISTED_DOMAINS = 1024 };

static void list_domains(const struct sea_definitions *definitions, Sea__Ctl__Process *process)
{
    for (uint32_t id = SEA_OVERFLOW_ID + 1; id <= SEA_MIN(sea_domain_count(definitions), MAX_LISTED_DOMAINS); id++) {
        const char *name = sea_defined(definitions, SEA_DEFINE_DOMAIN, id);
        if (name)
            arrput(process->domains, ((ProtobufCBinaryData){ strlen(name), (uint8_t *)name }));
    }
    process->n_domains = arrlenu(process->domains);
}

Sea__Ctl__Process *sea_list_processes(const struct sea_producers *producers, const struct sea_peer *caller,
                                      const Sea__Ctl__Pid *only)
{
    Sea__Ctl__Process *processes = NULL;
    const struct sea_producer *producer;
    DL_FOREACH(producers->list, producer) {
        const struct sea_process *known = &producer->state.peer.process;
        if ((!caller->is_privileged && caller->process.uid != known->uid) || (only && only->pid != known->pid))
            continue;
        Sea__Ctl__Process process = SEA__CTL__PROCESS__INIT;
        process.pid = known->pid;
        process.uid = known->uid;
        process.name = (ProtobufCBinaryData){ strlen(known->name), (uint8_t *)known->name };
        process.paused = producer->state.region.control->paused != 0;
        process.sessions = (uint32_t)arrlenu(producer->attachments);
        if (only)
            list_domains(&producer->state.definitions, &process);
        arrput(processes, process);
    }
    return processes;
}

void sea_free_process_list(Sea__Ctl__Process *processes)
{
    SEA_EACH(process, processes)
        arrfree(process->domains);
    arrfree(processes);
}
