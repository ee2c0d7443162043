// Preloaded, it makes a process believe that it is setuid.
#include <sys/auxv.h>

unsigned long getauxval(unsigned long kind) { return kind == AT_SECURE; }
