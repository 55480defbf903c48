/* ROCTx's two range functions, printing what they are given. */
#include <stdio.h>

int roctxRangePushA(const char *name) { return printf("push %s\n", name) < 0; }
int roctxRangePop(void) { return printf("pop\n") < 0; }
