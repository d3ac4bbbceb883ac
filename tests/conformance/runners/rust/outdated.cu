__global__ void store(float* out) {}
