// Turns each row of scores into shares that add up to one.
kernel void soft_maximum(global const float *scores, global float *shares, int width) {
    global const float *row = scores + get_global_id(0) * width;
    float most = row[0], total = 0;
    for (int i = 1; i < width; i++) most = fmax(most, row[i]);
    for (int i = 0; i < width; i++) total += exp(row[i] - most);
    for (int i = 0; i < width; i++) shares[get_global_id(0) * width + i] = exp(row[i] - most) / total;
}
