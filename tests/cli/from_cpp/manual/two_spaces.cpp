// line 5: a pointer into both
extern "C" void choose(int *data, int n) {
    int spare[2] = {1, 2};
    int *source = data;
    if (n) source = spare;
    data[1] = source[0];
}
