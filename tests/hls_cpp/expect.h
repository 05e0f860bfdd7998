// Each file's kernel states values, one on a line. The line's entry becomes 1 if the value is right.
#define IS(value, expected) out[__LINE__] = (value) == (expected) ? 1 : 2
