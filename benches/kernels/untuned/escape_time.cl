// A Julia set: a short floating-point loop whose length differs from pixel to pixel.
kernel void julia(global ushort *restrict image, int limit)
{
    int column = get_global_id(0), row = get_global_id(1), width = get_global_size(0);
    float x = (column - width / 2) * 0.0078125f, y = (row - (int)get_global_size(1) / 2) * 0.0078125f;
    int count = 0;
    while (count < limit && x * x + y * y < 4.0f) {
        float next = x * x - y * y - 0.8f;
        y = 2.0f * x * y + 0.156f;
        x = next;
        count++;
    }
    image[row * width + column] = count;
}
