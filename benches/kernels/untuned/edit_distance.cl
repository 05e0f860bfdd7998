// The edit distance of each word to one pattern, with a private row.
kernel void edit_distance(global const uchar *words, global const uchar *pattern, global int *distances) {
    global const uchar *word = words + 24 * get_global_id(0);
    int row[25];
    for (int j = 0; j <= 24; j++) row[j] = j;
    for (int i = 1; i <= 24; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= 24; j++) {
            int swapped = diagonal + (word[i - 1] != pattern[j - 1]);
            diagonal = row[j];
            row[j] = min(swapped, min(row[j], row[j - 1]) + 1);
        }
    }
    distances[get_global_id(0)] = row[24];
}
