// Prints the macro ANSWER, for the tests of the mock compiler itself.

#include <stdio.h>

int main(void) {
    printf("%d", ANSWER);
    return 0;
}
