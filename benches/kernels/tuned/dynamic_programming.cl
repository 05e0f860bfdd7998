// Edit distance, row by row: scalar integer work with data-dependent choices.
#define MIN(a, b) ((a) < (b) ? (a) : (b))

kernel void edit_distance(global const uchar *restrict a, global const uchar *restrict b,
                          global int *restrict table, int n)
{
    for (int j = 0; j <= n; j++)
        table[j] = j;
    for (int i = 1; i <= n; i++) {
        global int *above = table + ((i - 1) & 1) * (n + 1);
        global int *row = table + (i & 1) * (n + 1);
        row[0] = i;
        for (int j = 1; j <= n; j++) {
            int replace = above[j - 1] + (a[i - 1] != b[j - 1]);
            row[j] = MIN(replace, MIN(above[j] + 1, row[j - 1] + 1));
        }
    }
}
