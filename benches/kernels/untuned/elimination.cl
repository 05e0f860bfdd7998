// One task solves a system of equations in `double`, in place.
kernel void elimination(global double *matrix, global double *solution, int size) {
    int pitch = size + 1;
    for (int pivot = 0; pivot < size; pivot++) {
        matrix[pivot * pitch + pivot] += size;
        for (int row = pivot + 1; row < size; row++) {
            double factor = matrix[row * pitch + pivot] / matrix[pivot * pitch + pivot];
            for (int col = pivot; col <= size; col++) matrix[row * pitch + col] -= factor * matrix[pivot * pitch + col];
        }
    }
    for (int row = size - 1; row >= 0; row--) {
        double rest = matrix[row * pitch + size];
        for (int col = row + 1; col < size; col++) rest -= matrix[row * pitch + col] * solution[col];
        solution[row] = rest / matrix[row * pitch + row];
    }
}
