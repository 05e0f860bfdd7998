// Needleman-Wunsch: the scores of the best global alignments of all prefixes of two DNA sequences.
//
// `scores` has rows + 1 rows of cols + 1. A chain of PAR cells sweeps along PAR rows at a time, each
// cell one column behind the cell above it, so that all of them work in every cycle. The letters of
// `across` travel down the chain in one shift register, and recent scores wait in another.

#ifndef PAR
#define PAR 8
#endif

// Bases are A, C, G, T. A transition costs less than a transversion.
__constant char SIMILARITY[4][4] = {
    { 5, -4, -1, -4},
    {-4,  5, -4, -1},
    {-1, -4,  5, -4},
    {-4, -1, -4,  5},
};

int max3(int a, int b, int c)
{
    int ab = a > b ? a : b;
    return ab > c ? ab : c;
}

__attribute__((max_global_work_dim(0)))
__kernel void nw(__global const uchar* restrict down, __global const uchar* restrict across,
                 __global volatile int* restrict scores, int rows, int cols, int gap)
{
    const int width = cols + 1;

    for (int col = 0; col <= cols; col++)
        scores[col] = -col * gap;

    #pragma max_concurrency 1
    for (int top = 0; top < rows; top += PAR)
    {
        uchar own[PAR];
        uchar passing[PAR];
        int recent[PAR + 1][3];   // [0] is the row above the chain; [..][k] is k cycles old

        #pragma unroll
        for (int cell = 0; cell <= PAR; cell++)
        {
            if (cell < PAR)
            {
                own[cell] = top + cell < rows ? down[top + cell] & 3 : 0;
                passing[cell] = 0;
            }
            #pragma unroll
            for (int age = 0; age < 3; age++)
                recent[cell][age] = 0;
        }

        #pragma ivdep array(scores)
        #pragma ii 1
        for (int cycle = 0; cycle <= cols + PAR; cycle++)
        {
            #pragma unroll
            for (int cell = 0; cell <= PAR; cell++)
            {
                #pragma unroll
                for (int age = 2; age > 0; age--)
                    recent[cell][age] = recent[cell][age - 1];
            }
            recent[0][0] = cycle <= cols ? scores[top * width + cycle] : 0;

            #pragma unroll
            for (int cell = PAR - 1; cell > 0; cell--)
                passing[cell] = passing[cell - 1];
            passing[0] = cycle >= 2 && cycle - 2 < cols ? across[cycle - 2] & 3 : 0;

            #pragma unroll
            for (int cell = 1; cell <= PAR; cell++)
            {
                int row = top + cell;
                int col = cycle - cell;
                int best = max3(recent[cell - 1][2] + SIMILARITY[own[cell - 1]][passing[cell - 1]],
                                recent[cell - 1][1] - gap,
                                recent[cell][1] - gap);

                recent[cell][0] = col == 0 ? -row * gap : best;
                if (row <= rows && col >= 0 && col <= cols)
                    scores[row * width + col] = recent[cell][0];
            }
        }
    }
}
