// One task runs an automaton over a text several times, and counts its visits to each state.
kernel void word_count(global const uchar *text, global const uchar *moves, global int *visits, int length, int passes) {
    int state = 0, counts[16] = {0};
    for (int pass = 0; pass < passes; pass++)
        for (int i = 0; i < length; i++) {
            uchar letter = text[i];
            int kind = letter == ' ' ? 0 : letter >= '0' && letter <= '9' ? 1 : letter >= 'a' ? 2 : 3;
            state = moves[state * 4 + kind];
            counts[state]++;
        }
    for (int i = 0; i < 16; i++) visits[i] = counts[i];
}
