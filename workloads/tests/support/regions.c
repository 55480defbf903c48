/* The region functions of rocprof-sys's user library, printing what they are given. */
#include <stdio.h>

int rocprofsys_user_push_region(const char *name) { return printf("push %s\n", name) < 0; }
int rocprofsys_user_pop_region(const char *name) { return printf("pop %s\n", name) < 0; }
