// Helper functions take structs by value, to find the box that overlaps each other one most.
typedef struct {
    int left, top, width, height;
} Box;

int common(int start, int length, int other_start, int other_length) {
    return max(0, min(start + length, other_start + other_length) - max(start, other_start));
}

int overlap(Box a, Box b) {
    return common(a.left, a.width, b.left, b.width) * common(a.top, a.height, b.top, b.height);
}

kernel void nearest_boxes(global const Box *boxes, global int *partners, int count) {
    int own = get_global_id(0), most = 0, partner = -1;
    for (int other = 0; other < count; other++) {
        int area = other == own ? 0 : overlap(boxes[own], boxes[other]);
        if (area > most) most = area, partner = other;
    }
    partners[own] = partner;
}
