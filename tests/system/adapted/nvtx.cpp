#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static sem_t named;

static void *load(void *)
{
    sem_wait(&named);
    char text[] = "batch 0";
    for (; text[6] < '2'; text[6]++)
        nvtxMarkA(text);
    return NULL;
}

int main(void)
{
    nvtxNameOsThreadA((uint32_t)syscall(SYS_gettid), "trainer");
    nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
    nvtxEventAttributes_t event = { NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE };
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    event.message.registered = nvtxDomainRegisterStringA(domain, "step");
    event.payloadType = NVTX_PAYLOAD_TYPE_DOUBLE;
    event.payload.dValue = 1.5;
    event.category = 3;
    nvtxNameCategoryA(3, "of the default domain");
    nvtxDomainNameCategoryA(domain, 3, "physics");
    nvtxRangeId_t loading = nvtxRangeStartA("load");
    int outer = nvtxRangePushA("epoch"), inner = nvtxRangePushW(L"gr\u00f6\u00dfe \u4e2d");
    nvtxRangeEnd(loading);
    int own = nvtxDomainRangePushEx(domain, &event);
    nvtxMarkA("checkpoint");
    nvtxDomainRangePop(domain);
    nvtxRangePop();
    nvtxRangePop();
    event.category = 4;
    nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, &event));
    pthread_t loader;
    sem_init(&named, 0, 0);
    pthread_create(&loader, NULL, load, NULL);
    nvtxNameOsThreadA((uint32_t)loader, "loader");
    sem_post(&named);
    pthread_join(loader, NULL);
    printf("%d %d %d %d\n", outer, inner, own, nvtxRangePop());
}
