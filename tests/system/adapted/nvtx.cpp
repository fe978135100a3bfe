#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
    nvtxNameOsThreadA((uint32_t)syscall(SYS_gettid), "trainer");
    nvtxDomainHandle_t domain = nvtxDomainCreateA("solver");
    nvtxEventAttributes_t event = { NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE };
    event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    event.message.registered = nvtxDomainRegisterStringA(domain, "step");
    event.payloadType = NVTX_PAYLOAD_TYPE_DOUBLE;
    event.payload.dValue = 1.5;
    nvtxRangeId_t loading = nvtxRangeStartA("load");
    int outer = nvtxRangePushA("epoch"), inner = nvtxRangePushW(L"gr\u00f6\u00dfe \u4e2d");
    nvtxRangeEnd(loading);
    int own = nvtxDomainRangePushEx(domain, &event);
    nvtxMarkA("checkpoint");
    nvtxDomainRangePop(domain);
    nvtxRangePop();
    nvtxRangePop();
    nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, &event));
    printf("%d %d %d %d\n", outer, inner, own, nvtxRangePop());
}
