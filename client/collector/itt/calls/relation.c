/* Ids, and relations between the things that bear them. */
#include "client/collector/itt/calls/bind.h"
#include "client/collector/itt/emit.h"

static void emit(struct itt_domain *domain, struct sea_record record, const struct sea_id *id,
                 const struct sea_id *other, struct sea_when when)
{
    if (!sea_domain_is_on(domain))
        return;
    if ((id && !sea_id_is_set(id)) || (other && !sea_id_is_set(other))) {
        sea_tally(SEA_TALLY_NULL_HANDLE);
        return;
    }
    record.label = sea_label(sea_domain_id(domain), 0);
    sea_set_ids(&record, id, other);
    sea_emit(&record, when, NULL);
}

static void id_create_ex(struct itt_domain *domain, struct itt_clock_domain *clock, unsigned long long timestamp,
                         struct sea_id id)
{
    emit(domain, (struct sea_record){ .kind = SEA_RECORD_ID_CREATE }, &id, NULL, (struct sea_when){ clock, timestamp });
}

static void id_destroy_ex(struct itt_domain *domain, struct itt_clock_domain *clock, unsigned long long timestamp,
                          struct sea_id id)
{
    emit(domain, (struct sea_record){ .kind = SEA_RECORD_ID_DESTROY }, &id, NULL,
         (struct sea_when){ clock, timestamp });
}

static void id_create(struct itt_domain *domain, struct sea_id id)
{
    id_create_ex(domain, NULL, 0, id);
}

static void id_destroy(struct itt_domain *domain, struct sea_id id)
{
    id_destroy_ex(domain, NULL, 0, id);
}

static struct sea_record relation_record(int relation)
{
    return (struct sea_record){ .kind = SEA_RECORD_RELATION,
                                .variant = relation > 0 && relation <= UINT8_MAX ? (uint32_t)relation : 0 };
}

static void relation_add(struct itt_domain *domain, struct sea_id head, int relation, struct sea_id tail)
{
    emit(domain, relation_record(relation), &head, &tail, SEA_NOW);
}

static void relation_add_to_current(struct itt_domain *domain, int relation, struct sea_id tail)
{
    emit(domain, relation_record(relation), NULL, &tail, SEA_NOW);
}

static void relation_add_ex(struct itt_domain *domain, struct itt_clock_domain *clock, unsigned long long timestamp,
                            struct sea_id head, int relation, struct sea_id tail)
{
    emit(domain, relation_record(relation), &head, &tail, (struct sea_when){ clock, timestamp });
}

static void relation_add_to_current_ex(struct itt_domain *domain, struct itt_clock_domain *clock,
                                       unsigned long long timestamp, int relation, struct sea_id tail)
{
    emit(domain, relation_record(relation), NULL, &tail, (struct sea_when){ clock, timestamp });
}

const struct sea_binding sea_relation_bindings[] = {
    SEA_BIND(id_create),
    SEA_BIND(id_create_ex),
    SEA_BIND(id_destroy),
    SEA_BIND(id_destroy_ex),
    SEA_BIND(relation_add),
    SEA_BIND(relation_add_ex),
    SEA_BIND(relation_add_to_current),
    SEA_BIND(relation_add_to_current_ex),
    { 0 },
};
