#include "expect.h"

struct node { int class, new; };
enum state { idle, busy };
static int this(const int *restrict template) { return *template; }

void k(int *out) {
    struct node node = {.new = 2};
    enum state state = busy;
    void *any = &node;
    int *private = any;
    IS(this(private + 1) + state, 3);
    IS(state - 9 > 0 && busy - 9 < 0, 1);
    IS(sizeof('a') + sizeof(1 < 2), 8);
    IS(((struct node){4, 5}).class, 4);
}
