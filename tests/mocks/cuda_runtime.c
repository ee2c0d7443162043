// A CUDA runtime that knows only its VERSION.

int cudaRuntimeGetVersion(int *version) {
    *version = VERSION;
    return 0;
}
