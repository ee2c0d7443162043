// A library that has nothing to do with HSA, and calls a function of its own named OnLoad.

int OnLoad(int number) {
    return number + 1;
}

int plugin_start(void) {
    return OnLoad(41);
}
