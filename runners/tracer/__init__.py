"""Records what a process asks of the GPU, and reads the code of its kernels."""
