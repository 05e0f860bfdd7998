// Each point votes, with an atomic function, for the lines through it.
kernel void line_votes(global const short2 *points, global const int2 *angles, global int *votes) {
    short2 point = points[get_global_id(0)];
    for (int angle = 0; angle < 90; angle++) {
        int distance = (point.x * angles[angle].x + point.y * angles[angle].y) >> 8;
        atomic_inc(&votes[angle * 1024 + distance + 512]);
    }
}
