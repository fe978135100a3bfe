/* Built twice, with NAME defined, so that two libraries take turns at one address. */
#include "spin.h"

void NAME(void)
{
    SPIN(100);
}
