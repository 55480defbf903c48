/* ROCTx's range functions, printing what they are given. */
#include <stdio.h>

int roctxRangePushA(const char *name) { return printf("push %s\n", name) < 0; }
int roctxRangePop(void) { return printf("pop\n") < 0; }
unsigned long roctxRangeStartA(const char *name) { return printf("start %s\n", name) > 0; }
void roctxRangeStop(unsigned long id) { printf("stop %lu\n", id); }
